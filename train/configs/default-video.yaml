# The shipped video model: all three branches, over the frozen backbone of `default-video-text`.
extends: default-video-text
text_from: runs/default-video-text
model:
  encoders:
    speech: {voice_layer: 4}
  network:
    hidden: {text: 128, audio: 16, vision: 16}
data:
  mosi:
    per_epoch: 1284
    audio_from: [voices, faces]
    vision_from: [pictures, faces]
  mosei:
    limit: 8000
    per_epoch: 4000
    audio_from: [voices, faces]
    vision_from: [pictures, faces]
  voices:
    kind: voices
    path: ${data_dir}/ravdess
    values: {happy: 1.2, neutral: 0, calm: 0, sad: -1.2, angry: -1.2, disgust: -1.2, fearful: -1.2}
    dev: ["14", "15", "16"]
    test: ["17", "18", "19", "20"]
    balance: true
    vision_from: [faces]
    weight: 0.3
    calibrates: false
  pictures:
    kind: pictures
    path: ${data_dir}/mvsa-single
    values: {positive: 1.2, neutral: 0, negative: -1.2}
    per_epoch: 2400
    balance: true
    drop_words: 0.5
    weight: 0.3
    calibrates: false
  faces:
    kind: neutral_clips
    path: ${data_dir}/clips
    dev: [pwij3p]
    test: [swiz3n]
    per_epoch: 100
    drop_words: 0.3
    weight: 0
    calibrates: false
stages:
  tuned: {epochs: 0}
  frozen: {epochs: 5, lr: 1.0e-3}
batch_size: 64
# Trained on a few people, the voice and picture branches read a mood into a stranger. Together,
# these ask for a reading of a whole point before it may reverse the words.
nonverbal_weight: 0.5
nonverbal_margin: 0.5
