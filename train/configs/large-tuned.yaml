# The second step to `large`: every round of labels, and no teacher to hold it back.
extends: large-text
init: runs/large-text
teacher: null
seed: 5
batch_size: 32
stages:
  tuned: {lr: 5.0e-4, text_lr: 6.0e-4}
data:
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-2", "${labels_dir}/round-3",
      "${labels_dir}/round-4", "${labels_dir}/round-5"]
    per_epoch: 42000
    limit: 61000
  feeds:
    train: ${written_dir}/feeds.jsonl
    dev_share: 0.04
    per_epoch: 7000
    renamed_share: 0.1
    balance: 0.5
    calibrates: false
  tweets: {per_class: 4200, limit: 45000}
  multilingual: {per_epoch: 7500, limit: 13000}
  dynasent: {per_epoch: 3500}
  written: {per_epoch: 8000}
  implied: {per_epoch: 3000}
  mams: {per_epoch: 4300}
  goemotions: {per_epoch: 5500, limit: 43000}
  isarcasmeval: {per_epoch: 3500}
  identity-frames: {limit: 1500}
  mosei: {per_epoch: 2000}
