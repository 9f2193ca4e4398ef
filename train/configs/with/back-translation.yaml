# For posts without a `back_translation` field: English to German and back, made once and cached.
augment:
  back_translation:
    there: {model: google/flan-t5-base, prefix: "Translate English to German: "}
    back: {model: google/flan-t5-base, prefix: "Translate German to English: "}
