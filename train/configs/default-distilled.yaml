# One more epoch for `default-text`, on English tweets mostly from the teacher's probabilities.
extends: default-text
init: runs/default-text
start_competes: false
teacher: runs/default-teacher
data:
  tweets: {per_class: 8000, teacher_share: 0.8}
  # Just more tweets for the teacher to label: this set's own labels also judge the image.
  unlabelled:
    train: ${data_dir}/mvsa-multiple/train.jsonl
    dev_share: 0.02
    limit: 7000
    balance: 0
    teacher_share: 1
    weight: 0
stages:
  tuned: {epochs: 1, lr: 2.0e-4, text_lr: 5.0e-5, text_dropout: 0}
change_bits: 4
