# Without RAVDESS, whose terms are non-commercial. It reads words and picture.
extends: default-video
model:
  network:
    hidden: {audio: null}
data:
  voices: null
  mosi: {audio_from: []}
  mosei: {audio_from: []}
