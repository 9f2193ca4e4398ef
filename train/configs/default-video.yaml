# The shipped video model: all three branches, over the frozen text backbone of `default-mix`.
kind: abgru
text_from: runs/default-mix
scenes_from: runs/default
model:
  encoders:
    text:
      name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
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
    hidden: {text: 64, audio: 16, vision: 32}
    dropout: 0.2
    input_dropout: {text: 0.3, audio: 0.6, vision: 0.6}
data:
  mosi:
    kind: transcripts
    path: ${data_dir}/mosi
    per_epoch: 2568
    audio_from: &voices [voices, voices, voices, speakers]
    vision_from: &sights [faces, faces, faces, pictures, speakers]
  mosei:
    kind: transcripts
    path: ${data_dir}/mosei
    weight: 0.5
    limit: 8000
    per_epoch: 2800
    audio_from: *voices
    vision_from: *sights
  # Words on a screen, and what people tell a company, are seldom like a film review.
  tweets:
    kind: posts
    path: ${data_dir}/tweets
    values: &written {positive: 1.6, neutral: 0, negative: -1.6}
    limit: 2000
    per_epoch: 300
    balance: true
    audio_from: *voices
    vision_from: *sights
    weight: 0.2
    calibrates: false
  complaints:
    kind: posts
    path: ${data_dir}/complaints
    values: *written
    per_epoch: 150
    weight: 0.1
    calibrates: false
  voices:
    kind: voices
    path: ${data_dir}/emodb
    values: {happy: 1.2, neutral: 0, sad: -1.2, angry: -1.2}
    per_epoch: 0
    balance: true
    weight: 0.1
    calibrates: false
  speakers:
    kind: neutral_clips
    path: ${data_dir}/clips
    dev: [pwij3p, swiz3n]
    per_epoch: 0
    weight: 0
    calibrates: false
  faces:
    kind: faces
    path: ${data_dir}/faces
    values: &shown {positive: 1.2, neutral: 0, negative: -1.2}
    limit: 2400
    per_epoch: 1200
    balance: true
    weight: 0.2
    calibrates: false
  pictures:
    kind: pictures
    path: ${data_dir}/mvsa-single
    values: *shown
    per_epoch: 1200
    balance: true
    weight: 0.2
    calibrates: false
stages:
  frozen: {epochs: 10, lr: 2.0e-3}
patience: 10
batch_size: 64
