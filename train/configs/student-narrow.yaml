# The fourth step to the default: feed-forward layers of half the width learn the states and
# answers of the wide ones.
extends: student-tone
init: runs/student-tone
teacher: runs/student-tone
seed: 8
model:
  text: {feed_forward: 768}
losses: {distil: 1, states: 6}
stages:
  tuned: {lr: 1.0e-4, text_lr: 3.0e-4, text_dropout: 0, warmup: 0.03}
data:
  real: {per_epoch: 46000}
  feeds: {per_epoch: 7000}
  thanks: {per_epoch: 4000}
  tweets: {per_class: 5000}
  multilingual: {per_epoch: 12000}
  dynasent: {per_epoch: 7000}
  written: {per_epoch: 10000}
  implied: {per_epoch: 3500}
  mams: {per_epoch: 3500}
  goemotions: {per_epoch: 9000}
  isarcasmeval: {per_epoch: 2500}
  identity-frames: {limit: 3000}
  identity: {limit: 1200}
  rated: {limit: 700}
  respelled: {limit: 700}
  real-joined: {limit: 300}
  newsmtsc: {per_epoch: 2500}
  twitter2017: {per_epoch: 1500}
  restaurants: {per_epoch: 1200}
  afrisenti: &more {per_epoch: 900}
  es-sentimix: *more
  hi-sentimix: *more
  id-smsa: *more
  ko-kote: *more
  ko-nsmc: *more
  pt-afrisenti: *more
  ru-rusentitweet: *more
  th-wisesight: *more
  vi-vsfc: *more
  zh-weibo: *more
