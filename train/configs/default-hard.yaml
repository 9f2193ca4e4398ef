# The fifth step to the shipped model: the later rounds of labels, which hold the hard posts.
extends: default-brands
init: runs/default-brands
seed: 3
stages:
  tuned: {lr: 4.0e-4, text_lr: 1.0e-4}
change_bits: 4
data:
  real:
    train: ["${labels_dir}/round-2", "${labels_dir}/round-3"]
    per_epoch: 25000
  real-joined: {limit: 400}
  rated: {limit: 450}
  respelled: {limit: 300}
  identity-frames: {limit: 1200}
  implied:
    train:
      - ${written_dir}/implied.jsonl
      - ${written_dir}/whose.jsonl
    dev_share: 0.03
    per_epoch: 3800
    renamed_share: 0.15
    balance: 0
    calibrates: false
  # With a `limit`, an epoch draws from all of a set, and not what the last step drew.
  tweets: {per_class: 2300, dev_limit: 1200}
  multilingual: {per_epoch: 2800, limit: 9000}
  dynasent: {per_epoch: 1600, limit: 3500}
  written: {per_epoch: 4000, limit: 15000}
  mams: {per_epoch: 1300, limit: 4300}
  goemotions: {per_epoch: 2800, limit: 10000}
  isarcasmeval: {per_epoch: 800, limit: 5800}
