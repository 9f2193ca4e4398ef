# The first step to the default: half of `default-hard`'s layers learn its states and its answers.
extends: default-mix
init: runs/default-hard
teacher: runs/default-hard
seed: 4
model:
  text: {layers: [0, 2, 4, 7, 9, 11], preparation: 3}
change_bits: 8
losses: {distil: 0.5}
stages:
  tuned: {lr: 6.0e-4, text_lr: 4.0e-4, frozen_layers: 0}
data:
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-2", "${labels_dir}/round-3",
      "${labels_dir}/round-4"]
    dev: ${labels_dir}/dev
    per_epoch: 40000
    renamed_share: 0.3
    balance: 0.5
    weight: 25
  implied:
    train: ["${written_dir}/implied.jsonl", "${written_dir}/whose.jsonl"]
    dev_share: 0.03
    balance: 0
    calibrates: false
  written: {per_epoch: 14000}
  tweets: {per_class: 5000}
  newsmtsc: {per_epoch: 2500}
  goemotions: {per_epoch: 11000}
  renamed: {limit: 1200}
  joined: {limit: 300}
