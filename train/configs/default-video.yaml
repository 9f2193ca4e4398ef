# The shipped video model: all three branches, over the frozen text backbone of `video-text`.
extends: video-text
text_from: runs/video-text
scenes_from: runs/default
model:
  network:
    hidden: {audio: 16, vision: 32}
    input_dropout: {text: 0.3, audio: 0.6, vision: 0.6}
data:
  mosi:
    per_epoch: 2568
    audio_from: &voices [voices, voices, voices, speakers]
    vision_from: &sights [faces, faces, faces, pictures, speakers]
  mosei: {limit: 8000, per_epoch: 2800, audio_from: *voices, vision_from: *sights}
  tweets: {audio_from: *voices, vision_from: *sights}
  complaints: {per_epoch: 150}
  multilingual: null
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
rank: null
within_rank: false
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 10, lr: 2.0e-3}
patience: 10
batch_size: 64
