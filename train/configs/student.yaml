# The second step to the default: the six layers learn from `large`, beside the labels.
extends: student-start
init: runs/student-start
teacher: runs/large-tuned
seed: 6
losses: {distil: 0.7, states: 0}
stages:
  tuned: {lr: 4.0e-4, text_lr: 2.2e-4}
data:
  real:
    train: ["${labels_dir}/round-1", "${labels_dir}/round-2", "${labels_dir}/round-3",
      "${labels_dir}/round-4", "${labels_dir}/round-5"]
    per_epoch: 44000
    limit: 61000
  feeds:
    train: ${written_dir}/feeds.jsonl
    dev_share: 0.03
    per_epoch: 10000
    renamed_share: 0.15
    balance: 0.5
    calibrates: false
  pool:
    train:
      - ${data_dir}/pool/es-tweets.jsonl.gz
      - ${data_dir}/pool/megabus-tweets.jsonl.gz
      - ${data_dir}/pool/play-reviews-2022.jsonl.gz
      - ${data_dir}/hfm/train.jsonl
    unlabelled: true
    without: ${labels_dir}/held-out.txt
    per_epoch: 6000
  rated: &changed {sources: [real], derive: rated, limit: 700, dev_limit: 30, balance: 0, weight: 0.1, calibrates: false}
  respelled: {<<: *changed, derive: respelled}
  real-joined: {<<: *changed, derive: joined, limit: 300}
  identity-frames: {<<: *changed, derive: identity_frames, limit: 3000}
  tweets: {per_class: 4300}
  multilingual: {per_epoch: 8000, limit: 13000}
  written: {per_epoch: 9000, limit: 15000}
  identity: {limit: 1200}
  renamed: {limit: 600}
  goemotions: {per_epoch: 7000, limit: 43000}
  isarcasmeval: {per_epoch: 3000, limit: 5800}
  newsmtsc: {per_epoch: 1200, limit: 7700}
  twitter2017: {per_epoch: 800}
  restaurants: {per_epoch: 600}
  afrisenti: {per_epoch: 400}
  es-sentimix: {per_epoch: 300}
  hi-sentimix: {per_epoch: 800}
  id-smsa: {per_epoch: 400}
  ko-kote: {per_epoch: 300}
  ko-nsmc: {per_epoch: 400}
  pt-afrisenti: {per_epoch: 400}
  ru-rusentitweet: {per_epoch: 500}
  th-wisesight: {per_epoch: 500}
  vi-vsfc: {per_epoch: 300}
  zh-weibo: {per_epoch: 400}
  complaints: null
  mosi: null
  mosei: null
  joined: null
  topics: null
  laptops: null
  m-absa: null
  twitter2015: null
  sentfin: null
