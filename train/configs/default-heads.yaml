# The second step to the shipped model: every head learns, and the upper text layers with them.
init: runs/default-text
model:
  text:
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    window: 96
    preparation: 2
  fusion: {width: 128, heads: 4, layers: 1, image_layers: 1, expansion: 2, dropout: 0}
stages:
  tuned: {epochs: 1, lr: 6.0e-4, text_lr: 1.3e-4, text_dropout: 0, frozen_layers: 4, warmup: 0.04}
change_bits: 4
# `balance: 1` tells the loss a set's class mix, which is an accident of how it was gathered.
# With 0 the mix is part of the lesson: reviews of a dish are seldom neutral.
data:
  tweets:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    per_class: 2400
    limit: 16000
    metric: macro_recall
    weight: 6
  # The dev files of these two are their only held-out measure, so no choice may see them.
  multilingual:
    train: ${data_dir}/tweets-multilingual/train.jsonl
    dev_share: 0.02
    per_epoch: 3000
  dynasent:
    train: ${data_dir}/dynasent/train.jsonl
    dev_share: 0.05
    per_epoch: 4000
  complaints:
    train: ${data_dir}/complaints/train.jsonl
    dev: ${data_dir}/complaints/dev.jsonl
    per_epoch: 900
    balance: 0
    metric: accuracy
    weight: 0.3
    calibrates: false
  mosi:
    mmsa: ${data_dir}/mosi/label.csv
    per_epoch: 500
    dev_limit: 50
    weight: 0.3
    calibrates: false
  mosei:
    mmsa: ${data_dir}/mosei/label.csv
    per_epoch: 800
    dev_limit: 50
    weight: 0.3
    calibrates: false
  emoji:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_emoji
    limit: 500
    dev_limit: 50
    weight: 0.3
    calibrates: false
  # The project's own posts.
  written:
    train:
      - ${written_dir}/brands.jsonl
      - ${written_dir}/composition.jsonl
      - ${written_dir}/daily-european.jsonl
      - ${written_dir}/daily-japanese-portuguese.jsonl
      - ${written_dir}/figurative.jsonl
      - ${written_dir}/japanese-portuguese.jsonl
      - ${written_dir}/names.jsonl
      - ${written_dir}/other-languages.jsonl
      - ${written_dir}/reviews.jsonl
      - ${written_dir}/sayings.jsonl
      - ${written_dir}/service.jsonl
      - ${written_dir}/tone.jsonl
    dev_share: 0.03
    per_epoch: 19000
    balance: 0
    weight: 4
  renamed:
    sources: [written]
    derive: renamed
    limit: 5000
    dev_limit: 150
    balance: 0
    calibrates: false
  joined:
    sources: [written]
    derive: joined
    limit: 1500
    dev_limit: 60
    balance: 0
    weight: 0.3
    calibrates: false
  identity:
    sources: [tweets, written, dynasent]
    derive: identity_twins
    limit: 3000
    dev_limit: 60
    balance: 0
    weight: 0.3
    calibrates: false
  # Targets. `crowdflower-brands` is left out, to see what carries over to a set never met.
  topics:
    train: ${data_dir}/targets/semeval-topics/train.jsonl
    dev_share: 0.002
    per_epoch: 2000
    balance: 0.7
    weight: 0.3
    calibrates: false
  mams:
    train: ${data_dir}/targets/mams/train.jsonl
    dev: ${data_dir}/targets/mams/dev.jsonl
    per_epoch: 5000
    balance: 0
    metric: accuracy
    dev_limit: 150
  twitter2017:
    train: ${data_dir}/targets/twitter2017/train.jsonl
    dev: ${data_dir}/targets/twitter2017/dev.jsonl
    per_epoch: 3200
    balance: 0.3
    metric: accuracy
    dev_limit: 200
  restaurants:
    train: ${data_dir}/targets/semeval2014-restaurants/train.jsonl
    dev: ${data_dir}/targets/semeval2014-restaurants/dev.jsonl
    derive: label_from_targets
    per_epoch: 2400
    balance: 0
    metric: accuracy
    weight: 0.3
    calibrates: false
  laptops:
    train: ${data_dir}/targets/semeval2014-laptops/train.jsonl
    dev: ${data_dir}/targets/semeval2014-laptops/dev.jsonl
    derive: label_from_targets
    per_epoch: 700
    dev_limit: 40
    balance: 0
    weight: 0.3
    calibrates: false
  m-absa:
    train: ${data_dir}/targets/m-absa/train.jsonl
    dev: ${data_dir}/targets/m-absa/dev.jsonl
    derive: label_from_targets
    per_epoch: 900
    dev_limit: 40
    balance: 0.5
    weight: 0.3
    calibrates: false
  newsmtsc:
    train: ${data_dir}/targets/newsmtsc/train.jsonl
    dev: ${data_dir}/targets/newsmtsc/dev.jsonl
    per_epoch: 5000
    dev_limit: 200
  twitter2015:
    train: ${data_dir}/targets/twitter2015/train.jsonl
    dev: ${data_dir}/targets/twitter2015/dev.jsonl
    per_epoch: 600
    dev_limit: 40
    balance: 0.5
    weight: 0.3
    calibrates: false
  sentfin:
    train: ${data_dir}/targets/sentfin/train.jsonl
    dev: ${data_dir}/targets/sentfin/dev.jsonl
    per_epoch: 700
    dev_limit: 40
    weight: 0.3
    calibrates: false
  # Emotions and sarcasm.
  goemotions:
    train: ${data_dir}/emotions/goemotions/train.jsonl
    dev: ${data_dir}/emotions/goemotions/dev.jsonl
    per_epoch: 12000
    dev_limit: 1000
    weight: 4
  isarcasmeval:
    train: ${data_dir}/sarcasm/isarcasmeval/train.jsonl
    dev: ${data_dir}/sarcasm/isarcasmeval/dev.jsonl
    per_epoch: 3300
    dev_limit: 350
    weight: 3
  riloff:
    train: ${data_dir}/sarcasm/riloff/train.jsonl
    dev: ${data_dir}/sarcasm/riloff/dev.jsonl
    per_epoch: 700
    dev_limit: 100
    weight: 0.5
  # Other languages.
  afrisenti:
    train: ${data_dir}/languages/afrisenti/train.jsonl
    dev: ${data_dir}/languages/afrisenti/dev.jsonl
    per_epoch: 1300
    dev_limit: 60
    weight: 0.2
  es-sentimix:
    train: ${data_dir}/languages/es-sentimix/train.jsonl
    dev: ${data_dir}/languages/es-sentimix/dev.jsonl
    per_epoch: 800
    dev_limit: 60
    weight: 0.2
  hi-sentimix:
    train: ${data_dir}/languages/hi-sentimix/train.jsonl
    dev: ${data_dir}/languages/hi-sentimix/dev.jsonl
    per_epoch: 1600
    dev_limit: 60
    weight: 0.2
  id-smsa:
    train: ${data_dir}/languages/id-smsa/train.jsonl
    dev: ${data_dir}/languages/id-smsa/dev.jsonl
    per_epoch: 900
    dev_limit: 60
    weight: 0.2
  ko-kote:
    train: ${data_dir}/languages/ko-kote/train.jsonl
    dev: ${data_dir}/languages/ko-kote/dev.jsonl
    per_epoch: 900
    dev_limit: 60
    weight: 0.2
    balance: 0.5
    calibrates: false
  ko-nsmc:
    train: ${data_dir}/languages/ko-nsmc/train.jsonl
    dev: ${data_dir}/languages/ko-nsmc/dev.jsonl
    per_epoch: 900
    dev_limit: 60
    weight: 0.2
    balance: 0.5
    calibrates: false
  nl-tweets:
    train: ${data_dir}/languages/nl-tweets/train.jsonl
    dev: ${data_dir}/languages/nl-tweets/dev.jsonl
    per_epoch: 500
    dev_limit: 60
    weight: 0.2
  pt-afrisenti:
    train: ${data_dir}/languages/pt-afrisenti/train.jsonl
    dev: ${data_dir}/languages/pt-afrisenti/dev.jsonl
    per_epoch: 1000
    dev_limit: 60
    weight: 0.2
  ru-rusentitweet:
    train: ${data_dir}/languages/ru-rusentitweet/train.jsonl
    dev: ${data_dir}/languages/ru-rusentitweet/dev.jsonl
    per_epoch: 1400
    dev_limit: 60
    weight: 0.2
  th-wisesight:
    train: ${data_dir}/languages/th-wisesight/train.jsonl
    dev: ${data_dir}/languages/th-wisesight/dev.jsonl
    per_epoch: 1700
    dev_limit: 60
    weight: 0.2
  vi-vsfc:
    train: ${data_dir}/languages/vi-vsfc/train.jsonl
    dev: ${data_dir}/languages/vi-vsfc/dev.jsonl
    per_epoch: 1000
    dev_limit: 60
    weight: 0.2
  zh-weibo:
    train: ${data_dir}/languages/zh-weibo/train.jsonl
    dev: ${data_dir}/languages/zh-weibo/dev.jsonl
    per_epoch: 1400
    dev_limit: 60
    weight: 0.2
