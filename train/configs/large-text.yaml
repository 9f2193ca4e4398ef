# The first step to `large`: every head over a backbone of base size, tuned at low rank so that its
# folder stays small. The default model's answers teach each head on posts that lack its label.
extends: default-hard
init: null
teacher: runs/default-hard
labels: [negative, neutral, positive]
model:
  text:
    name: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
    revision: 4328cf26390c98c5e3c738b4460a05b95f4911f5
rank: 32
batch_size: 16
losses: {distil: 0.2, intensity: 1}
stages:
  tuned: {lr: 6.0e-4, text_lr: 4.0e-4}
data:
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-2", "${labels_dir}/round-3"]
    per_epoch: 36000
    dev_limit: 1000
  tweets: {per_class: 2000, dev_limit: 500}
  multilingual: {per_epoch: 3000, dev_limit: 100}
  dynasent: {per_epoch: 3300, dev_limit: 100}
  written: {per_epoch: 4500, dev_limit: 100}
  implied: {per_epoch: 1500, dev_limit: 30}
  mams: {per_epoch: 3300, dev_limit: 80}
  goemotions: {per_epoch: 5500, dev_limit: 300}
  isarcasmeval: {per_epoch: 1800, dev_limit: 200}
  real-joined: {limit: 200, dev_limit: 10}
  identity-frames: {limit: 700}
  mosi: &spoken
    mmsa: ${data_dir}/mosi/label.csv
    per_epoch: 1284
    dev_limit: 50
    weight: 0.3
    calibrates: false
  mosei:
    <<: *spoken
    mmsa: ${data_dir}/mosei/label.csv
    per_epoch: 2000
