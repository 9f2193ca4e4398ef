from moodstream.stream.host.protocol import Job, Picture, Request


def job(text=None, *images):
    return Job(text, tuple(map(Picture.of, images)))


def shares_of(engine, *jobs):
    verdicts = engine.answer(Request(list(jobs), alone=True)).replies
    return [verdict.outputs["probabilities"] for verdict in verdicts]


def labels_of(engine, *jobs):
    return [max(shares, key=shares.get) for shares in shares_of(engine, *jobs)]
