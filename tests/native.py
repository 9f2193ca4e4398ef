"""Each service's records, shaped as its documentation shows them."""

import html
import json

DID = "did:plc:example"
POSTS = "app.bsky.feed.post"
SEEN_US, SEEN = 1_800_000_000_250_000, "2027-01-15T08:00:00.250000Z"


def blob(cid):
    return {"$type": "blob", "ref": {"$link": cid}, "mimeType": "image/jpeg", "size": 1}


def jetstream(text="", rkey="1", operation="create", collection=POSTS, time_us=SEEN_US, **record):
    commit = {"rev": "r", "operation": operation, "collection": collection, "rkey": rkey}
    if operation != "delete":
        commit["record"] = {
            "$type": collection,
            "createdAt": "2001-01-01T00:00:00Z",
            "text": text,
        } | record
    return {"did": DID, "time_us": time_us, "kind": "commit", "commit": commit}


def jetstream_2(*arguments, time=SEEN, **options):
    payload = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "seq": 7, "did": DID}
    commit = jetstream(*arguments, **options)["commit"]
    return {"$type": "message", "payload": payload | {"time": time} | commit}


def at_uri(rkey="1"):
    return f"at://{DID}/{POSTS}/{rkey}"


def status(text="", number="1", **fields):
    return {
        "id": number,
        "uri": f"https://social.example/statuses/{number}",
        "created_at": SEEN,
        "content": f"<p>{html.escape(text)}</p>" if text else "",
        "spoiler_text": "",
        "language": None,
        "account": {"acct": "someone@social.example"},
        "media_attachments": [],
        "reblog": None,
    } | fields


def streamed(event, payload):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return {"stream": ["public"], "event": event, "payload": text}


def tweet(text="", number="1", **fields):
    escaped = html.escape(text, quote=False)
    return {"id": number, "edit_history_tweet_ids": [number], "text": escaped} | fields


def every_form(text):
    return [
        jetstream(text),
        jetstream_2(text),
        status(text),
        streamed("update", status(text)),
        streamed("status.update", status(text)),
        status(number="2", reblog=status(text)),
        tweet(text),
        {"data": tweet(text), "matching_rules": [{"id": "9"}]},
        {"data": [tweet(text)], "meta": {"result_count": 1}},
    ]
