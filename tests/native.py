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


def renamed(record):
    """With the names of the API's newer spec."""
    text = json.dumps(record)
    for name in ("edit_history_tweet_ids", "note_tweet", "referenced_tweets", "tweets"):
        text = text.replace(f'"{name}":', f'"{name.replace("tweet", "post")}":')
    return json.loads(text)


def tweet_v1(text="", number="1", key="text", **fields):
    time = "Fri Jan 15 08:00:00 +0000 2027"
    return {"id_str": number, "created_at": time, key: html.escape(text, quote=False)} | fields


def web_tweet(text="", number="1", **fields):
    return {"rest_id": number, "legacy": tweet_v1(text, number, "full_text", **fields)}


def post_view(text="", rkey="1", **record):
    written = jetstream(text, **record)["commit"]["record"]
    return {"uri": at_uri(rkey), "author": {"did": DID}, "record": written, "indexedAt": SEEN}


def reddit(number="a", **fields):
    return {"id": number, "subreddit": "tea", "created_utc": 1_800_000_000} | fields


def listing(*items):
    children = [{"kind": "t1" if "body" in item else "t3", "data": item} for item in items]
    return {"kind": "Listing", "data": {"children": children}}


def activity(text="", **fields):
    note = {"id": status()["uri"], "type": "Note", "content": status(text)["content"]}
    return {"type": "Create", "object": note | {"published": SEEN} | fields}


def every_form(text):
    whole = html.escape(text, quote=False)
    retweet = tweet("RT @a: cut…", "2", referenced_tweets=[{"type": "retweeted", "id": "1"}])
    long = tweet_v1("cut…", truncated=True, extended_tweet={"full_text": whole})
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
        renamed(tweet("cut…", note_tweet={"text": whole})),
        renamed({"data": [retweet], "includes": {"tweets": [tweet(text)]}}),
        retweet | {"referenced_tweets": [{"type": "retweeted"} | tweet(text)]},
        tweet_v1(text),
        long,
        tweet_v1("RT @a: cut…", "2", retweeted_status=long),
        {"tweet": tweet_v1(text, key="full_text")},
        web_tweet("cut…") | {"note_tweet": {"note_tweet_results": {"result": {"text": whole}}}},
        web_tweet("RT @a: cut…", "2", retweeted_status_result={"result": web_tweet(text)}),
        post_view(text),
        {"posts": [post_view(text)], "cursor": "1"},
        {"feed": [{"post": post_view(text), "reply": {"parent": post_view("another", "2")}}]},
        {"records": [{"uri": at_uri(), "value": post_view(text)["record"]}]},
        reddit(body=whole),
        listing(reddit(title=whole, selftext="[removed]")),
        activity(text),
    ]
