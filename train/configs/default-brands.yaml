# The fourth step to the shipped model: real posts about brands, from the first round of labels.
# The earlier sets stay in the mix, or the model would forget them.
extends: default-heads
init: runs/default-mix
seed: 2
model:
  text: {preparation: 3}
  targets: true
  from_post: true
stages:
  tuned: {lr: 6.0e-4, text_lr: 1.2e-4, warmup: 0.03}
change_bits: 8
data:
  real:
    train: ${labels_dir}/round-1
    dev: ${labels_dir}/dev
    renamed_share: 0.3
    balance: 0.5
    weight: 25
  real-joined:
    sources: [real]
    derive: joined
    limit: 600
    dev_limit: 30
    balance: 0
    weight: 0.1
    calibrates: false
  rated:
    sources: [real]
    derive: rated
    limit: 700
    dev_limit: 30
    balance: 0
    weight: 0.1
    calibrates: false
  respelled:
    sources: [real]
    derive: respelled
    limit: 450
    dev_limit: 30
    balance: 0
    weight: 0.1
    calibrates: false
  identity-frames:
    sources: [dynasent]
    derive: identity_frames
    limit: 1200
    dev_limit: 30
    balance: 0
    weight: 0.1
    calibrates: false
  tweets: {per_class: 700, dev_limit: 600}
  multilingual: {per_epoch: 1000}
  dynasent: {per_epoch: 1200}
  written: {per_epoch: 2500, dev_limit: 150}
  renamed: {limit: 300, dev_limit: 30}
  identity: {limit: 300, dev_limit: 30}
  emoji: {limit: 150, dev_limit: 30}
  mams: {per_epoch: 1000}
  newsmtsc: {per_epoch: 300, dev_limit: 60}
  twitter2017: {per_epoch: 200, dev_limit: 60}
  goemotions: {per_epoch: 2200, dev_limit: 400}
  isarcasmeval: {per_epoch: 800}
  complaints: null
  mosi: null
  mosei: null
  joined: null
  topics: null
  restaurants: null
  laptops: null
  m-absa: null
  twitter2015: null
  sentfin: null
  riloff: null
  afrisenti: null
  es-sentimix: null
  hi-sentimix: null
  id-smsa: null
  ko-kote: null
  ko-nsmc: null
  nl-tweets: null
  pt-afrisenti: null
  ru-rusentitweet: null
  th-wisesight: null
  vi-vsfc: null
  zh-weibo: null
