extends: video/mosi
data:
  main: {path: "${data_dir}/mosei/aligned_50.pkl"}
model:
  network:
    hidden: {text: 128, audio: 16, vision: 32}
stages:
  all: {epochs: 30}
