# The shipped model: `default-text` with its backbone frozen, learning to use images.
extends: default-text
init: runs/default-text
model:
  image:
    name: google/siglip-base-patch16-224
    revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
    grid: 2
    summary: true
data:
  tweets: {limit: 6000, per_class: 1000, weight: 1}
  multilingual: {limit: 3000, per_class: 400, weight: 0.5}
  mvsa:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    balance: 0
    metric: weighted_f1
    weight: 2
  # An ordinary photo must leave a text's sentiment as it is.
  pictured:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_neutral_pictures
    pictures: mvsa
    limit: 3000
    per_class: 300
    metric: macro_recall
    weight: 0.5
  images:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    derive: images_only
    per_class: 400
    weight: 0.3
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 4, lr: 3.0e-4}
