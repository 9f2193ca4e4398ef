# The shipped model: `default-mix`, whose reading of words stays as it is, learning to use pictures.
extends: default-text
init: runs/default-mix
model:
  text: {window: 96, preparation: 2}
  image:
    name: google/siglip2-base-patch16-224
    revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2
    grid: 2
    summary: true
  fusion: {text_alone: true, dropout: 0.3}
  gate: {reach: 7}
pictures_only: true
image_text: false # MVSA's pictures are stored too small to read
data:
  tweets: null
  multilingual: null
  emoji: null
  mvsa:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    balance: 0
    per_epoch: 9000
    metric: weighted_f1
  # MVSA calls most ordinary photos positive. Beside these tweets, a picture counts only where
  # its post's label and the gate's scenes agree.
  pictured:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    limit: 2500
    per_epoch: 12000
    dev_limit: 400
    balance: 0
    metric: macro_recall
  # Likewise for other ways of writing, or the fusion would hold back only beside old tweets.
  written:
    train:
      - ${written_dir}/service.jsonl
      - ${written_dir}/brands.jsonl
      - ${written_dir}/daily-european.jsonl
      - ${written_dir}/daily-japanese-portuguese.jsonl
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    short_share: 0.5
    limit: 3500
    dev_limit: 100
    balance: 0
    weight: 0.3
  openings:
    sources: [mvsa, pictured]
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    short_share: 1
    limit: 3000
    per_epoch: 4500
    dev_limit: 50
    balance: 0
    weight: 0.1
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 1, lr: 5.0e-4}
