# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up -d --scale worker=4
services:
  worker:
    environment:
      # Not `auto`: a card that is missing should be an error, not a slow worker.
      MOODSTREAM_DEVICE: cuda
      MOODSTREAM_POST_MODEL: large
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${MOODSTREAM_GPU:-0}"]
              capabilities: [gpu]
