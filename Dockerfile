FROM python:3.11-slim

# Triton builds its kernel launchers with a C compiler. Tesseract reads the scripts that PP-OCR lacks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev tesseract-ocr \
        tesseract-ocr-script-cyrl tesseract-ocr-script-arab tesseract-ocr-script-hang \
        tesseract-ocr-script-deva tesseract-ocr-script-grek \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    cp -r /source /tmp/build \
    && pip install --no-cache-dir --constraint /tmp/build/constraints.txt /tmp/build \
    && rm -rf /tmp/build

RUN useradd --create-home --uid 10001 moodstream \
    && install -d -o moodstream /home/moodstream/.cache /home/moodstream/.local
USER 10001
WORKDIR /home/moodstream
# Backbones and the built engine; the default store.
VOLUME /home/moodstream/.cache /home/moodstream/.local

ENV MOODSTREAM_HTTP=0.0.0.0:9464
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/healthz')"]

ENTRYPOINT ["moodstream"]
CMD ["worker"]
