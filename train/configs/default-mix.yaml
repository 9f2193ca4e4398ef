# The third step to the shipped model. Learning the new heads costs everyday tweets and other
# languages some accuracy, so this pass gives them most of its posts, at a lower rate.
extends: default-heads
init: runs/default-heads
seed: 1
stages:
  tuned: {lr: 4.0e-4, text_lr: 9.0e-5, warmup: 0.03}
data:
  tweets: {per_class: 7800, limit: null, weight: 8}
  multilingual: {per_epoch: 7000}
  dynasent: {per_epoch: 3600}
  complaints: {per_epoch: 620}
  mosi: {per_epoch: 300}
  mosei: {per_epoch: 600}
  emoji: {limit: 400}
  written: {per_epoch: 12000}
  renamed: {limit: 2600}
  joined: {limit: 900}
  identity: {limit: 1700}
  topics: {per_epoch: 900}
  mams: {per_epoch: 4300}
  twitter2017: {per_epoch: 2400}
  restaurants: {per_epoch: 2400}
  laptops: {per_epoch: 500}
  m-absa: {per_epoch: 400}
  newsmtsc: {per_epoch: 5000}
  twitter2015: {per_epoch: 600}
  sentfin: {per_epoch: 300}
  goemotions: {per_epoch: 13000}
  isarcasmeval: {per_epoch: 1800}
  riloff: {per_epoch: 300}
  afrisenti: {per_epoch: 2000}
  es-sentimix: {per_epoch: 1300}
  hi-sentimix: {per_epoch: 2400}
  id-smsa: {per_epoch: 1100}
  ko-kote: {per_epoch: 700}
  ko-nsmc: {per_epoch: 1400}
  pt-afrisenti: {per_epoch: 1400}
  ru-rusentitweet: {per_epoch: 2000}
  th-wisesight: {per_epoch: 2200}
  vi-vsfc: {per_epoch: 1200}
  zh-weibo: {per_epoch: 1200}
