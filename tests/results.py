from moodstream.records.results import Result, score_of


def result(label, **fields):
    shares = dict.fromkeys(("negative", "neutral", "positive"), 0.1) | {label: 0.8}
    usual = {"id": "1", "modalities": ["text"], "model": "m", "cached": False, "warnings": []}
    usual |= {"created_at": None, "meta": None, "score": score_of(shares)}
    return Result(label=label, probabilities=shares, **usual | fields)
