# The shipped model: `student-last`, whose reading of words stays as it is, learning to use pictures.
extends: default-text
init: runs/student-last
model:
  text: {window: 96, preparation: 3, layers: [0, 2, 4, 7, 9, 11], feed_forward: 768}
  image:
    name: google/siglip2-base-patch16-224
    revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2
    grid: 2
    summary: true
  fusion: {text_alone: true, dropout: 0.3}
  gate: {reach: 7}
change_bits: 8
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
    dev_limit: 150
    per_epoch: 2700
    metric: weighted_f1
  # MVSA calls most ordinary photos positive. Beside these tweets, a picture counts only where
  # its post's label and the gate's scenes agree.
  pictured:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    limit: 1000
    per_epoch: 3000
    dev_limit: 150
    balance: 0
    metric: macro_recall
  # Likewise beside what customers write, or the fusion would hold back only beside old tweets.
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-3"]
    dev: ${labels_dir}/dev
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    short_share: 0.3
    limit: 3000
    per_epoch: 9000
    dev_limit: 300
    balance: 0
  openings:
    sources: [mvsa, pictured]
    derive: with_pictures
    pictures: mvsa
    neutral_share: 0.2
    short_share: 1
    limit: 2000
    per_epoch: 3000
    dev_limit: 50
    balance: 0
    weight: 0.1
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 1, lr: 5.0e-4}
