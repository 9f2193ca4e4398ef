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
  real-joined: {limit: 500}
  rated: {limit: 600}
  respelled: {limit: 450}
  identity-frames: {limit: 1500}
  implied:
    train:
      - ${written_dir}/implied.jsonl
      - ${written_dir}/whose.jsonl
    dev_share: 0.03
    per_epoch: 4500
    renamed_share: 0.15
    balance: 0
    calibrates: false
  # With a `limit`, an epoch draws from all of a set, and not what the last step drew.
  tweets: {per_class: 1100, dev_limit: 1000}
  multilingual: {per_epoch: 1500, limit: 6000}
  dynasent: {per_epoch: 1800, limit: 3500}
  written: {per_epoch: 4500, limit: 15000}
  mams: {per_epoch: 1500, limit: 4300}
  goemotions: {per_epoch: 2500, limit: 10000}
  isarcasmeval: {per_epoch: 1000, limit: 5800}
