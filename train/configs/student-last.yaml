# The fifth step to the default: the narrow layers win back from `large` what they lost.
extends: student-narrow
init: runs/student-narrow
teacher: runs/large-tone
seed: 9
losses: {distil: 0.5, states: 0}
stages:
  tuned: {lr: 2.0e-4, text_lr: 1.3e-4, text_dropout: 0.05}
data:
  real: {per_epoch: 14000}
  feeds: {per_epoch: 2500}
  thanks: {per_epoch: 3000}
  tweets: {per_class: 4300}
  multilingual: {per_epoch: 3500}
  dynasent: {per_epoch: 4500}
  written: {per_epoch: 3500}
  implied: {per_epoch: 1500}
  mams: {per_epoch: 1800}
  goemotions: {per_epoch: 2200}
  isarcasmeval: {per_epoch: 1500}
  identity-frames: {limit: 1500}
  identity: {limit: 500}
  rated: {limit: 300}
  respelled: {limit: 200}
  real-joined: {limit: 100}
  newsmtsc: {per_epoch: 800}
  twitter2017: {per_epoch: 800}
  restaurants: {per_epoch: 400}
  afrisenti: &fewer {per_epoch: 300}
  es-sentimix: *fewer
  hi-sentimix: *fewer
  id-smsa: *fewer
  ko-kote: *fewer
  ko-nsmc: *fewer
  pt-afrisenti: *fewer
  ru-rusentitweet: *fewer
  th-wisesight: *fewer
  vi-vsfc: *fewer
  zh-weibo: *fewer
