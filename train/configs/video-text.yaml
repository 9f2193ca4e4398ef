# The first step to the video model: a text backbone of its own, tuned for how strong an opinion is.
kind: abgru
text_from: runs/large
model:
  encoders:
    text:
      name: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
      revision: 4328cf26390c98c5e3c738b4460a05b95f4911f5
    speech:
      name: openai/whisper-base
      revision: e37978b90ca9030d5170a5c07aadb050351a65bb
      voice_layer: 4
    image:
      name: google/siglip2-base-patch16-224
      revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2
      grid: 0
      summary: true
    faces: true
  network:
    hidden: {text: 64}
    dropout: 0.2
data:
  mosi:
    kind: transcripts
    path: ${data_dir}/mosi
  mosei:
    kind: transcripts
    path: ${data_dir}/mosei
    weight: 0.5
    per_epoch: 8200
  # Words on a screen, and what people tell a company, are seldom like a film review.
  tweets: &written
    kind: posts
    path: ${data_dir}/tweets
    values: {positive: 1.6, neutral: 0, negative: -1.6}
    limit: 2000
    per_epoch: 300
    balance: true
    weight: 0.2
    calibrates: false
  complaints: {<<: *written, path: "${data_dir}/complaints", per_epoch: 300, weight: 0.1}
  multilingual: {<<: *written, path: "${data_dir}/tweets-multilingual", weight: 0.1}
rank: 24
within_rank: true
stages:
  tuned: {epochs: 4, lr: 1.0e-3, text_lr: 2.0e-4, frozen_layers: 4, warmup: 0.1}
