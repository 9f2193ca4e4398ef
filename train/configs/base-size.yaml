# Every head over a backbone of base size, tuned at low rank so that its folder stays small.
extends: default-hard
init: null
labels: [negative, neutral, positive]
model:
  text: {name: sentence-transformers/paraphrase-multilingual-mpnet-base-v2, revision: null}
rank: 64
stages:
  tuned: {epochs: 2, lr: 6.0e-4, text_lr: 4.0e-4, frozen_layers: 0}
data:
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-2", "${labels_dir}/round-3"]
    per_epoch: null
  tweets: {per_class: 5000, limit: null}
  multilingual: {per_epoch: 7000, limit: 13000}
  dynasent: {per_epoch: 3500}
  written: {per_epoch: 12000}
  mams: {per_epoch: 4300}
  goemotions: {per_epoch: 12000, limit: 24000}
  isarcasmeval: {per_epoch: 3300}
