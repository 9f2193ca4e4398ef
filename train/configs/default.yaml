# The shipped model: `default-heads` with its backbone frozen, learning to use images.
extends: default-text
init: runs/default-heads
model:
  text: {window: 96, preparation: 2}
  image:
    name: google/siglip-base-patch16-224
    revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
    grid: 2
    summary: true
  # Sharing its layers with image posts cost text about a point of macro recall.
  fusion: {text_alone: true, dropout: 0.3}
data:
  tweets: null
  multilingual: null
  emoji: null
  mvsa:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    balance: 0
    metric: weighted_f1
    weight: 2
  # An ordinary photo must leave a text's sentiment as it is. MVSA has only 376 neutral pictures,
  # which a model learns by heart, so others are mixed in.
  pictured:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.4
    limit: 3000
    per_class: 480
    metric: macro_recall
    weight: 2.5
  # What the project's own posts taught the words must hold beside a picture too.
  written:
    train:
      - ${written_dir}/service.jsonl
      - ${written_dir}/composition.jsonl
      - ${written_dir}/figurative.jsonl
      - ${written_dir}/tone.jsonl
      - ${written_dir}/japanese-portuguese.jsonl
    dev_share: 0.03
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.4
    limit: 1500
    per_class: 200
    calibrates: false
  images:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    derive: images_only
    per_class: 150
    weight: 0.3
losses: {supcon: 0.3}
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 3, lr: 5.0e-4}
