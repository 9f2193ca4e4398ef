"""Prometheus metrics. No label value comes from a post."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from moodstream.feeds.posts import ERROR_CODES

disable_created_metrics()

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)

POSTS = Counter(
    "moodstream_posts_total",
    "Posts and other events that are done with: scored, rejected, moved, deleted or skipped.",
    ["outcome", "label"],
)
CONSUMED = Counter(
    "moodstream_consumed_records_total", "Input records that are done with.", ["topic"]
)
ERRORS = Counter("moodstream_errors_total", "Rejected records, by cause.", ["code"])
WARNINGS = Counter("moodstream_warnings_total", "Warnings on results, by cause.", ["code"])
CACHE = Counter(
    "moodstream_cache_lookups_total",
    "Lookups by result: hit, miss, unavailable, or shared with an equal post in progress.",
    ["result"],
)
BATCH_SIZE = Histogram(
    "moodstream_batch_size_posts",
    "Posts, or video segments, in a batch sent to a model process.",
    ["model"],
    buckets=[2**power for power in range(11)],
)
BATCH_FILL = Histogram(
    "moodstream_batch_fill_ratio",
    "A batch's cost as a share of the most that a batch may cost.",
    ["model"],
    buckets=(0.05, 0.25, 0.5, 0.75, 0.95),
)
MODEL_MEMORY = Gauge(
    "moodstream_model_memory_bytes",
    "What a model process held after its last batch, on the host or on its GPU.",
    ["model", "place"],
)
STAGE = Histogram(
    "moodstream_stage_duration_seconds",
    "For a batch: cache, tokenise, decode, images, forward, clips, abgru. "
    "For a post: download, produce.",
    ["stage"],
    buckets=_SECONDS,
)
LATENCY = Histogram(
    "moodstream_end_to_end_latency_seconds",
    "From a record's Kafka timestamp until the broker has its output.",
    buckets=_SECONDS,
)
LAG = Gauge(
    "moodstream_consumer_lag_records",
    "Records without an output yet, in each partition of this worker.",
    ["topic", "partition"],
)
WRITE_BLOCKED = Gauge(
    "moodstream_write_blocked_seconds", "How long the oldest output that Kafka refuses has waited."
)
LOST = Counter(
    "moodstream_lost_records_total",
    "Input records that Kafka deleted before they were read.",
    ["topic"],
)
TOPIC_CHANGES = Counter(
    "moodstream_topic_changes_total",
    "Times that a topic was deleted, recreated or grown.",
    ["topic", "change"],
)
TOPIC_PARTITIONS = Gauge(
    "moodstream_topic_partitions", "A topic's partitions; 0 while it is missing.", ["topic"]
)
MODEL_RESTARTS = Counter(
    "moodstream_model_restarts_total", "Restarts of a model process.", ["model"]
)
WATCHED_TERMS = Gauge("moodstream_watched_terms", "The terms that this worker watches.")

# From zero, or Prometheus would not see a series' first increase.
for _code in ERROR_CODES:
    ERRORS.labels(_code)
for _outcome in ("rejected", "moved", "deleted", "skipped"):
    POSTS.labels(_outcome, "")
for _result in ("hit", "miss", "unavailable"):
    CACHE.labels(_result)
for _model in ("post", "video"):
    MODEL_RESTARTS.labels(_model)
for _code in ("media_failed", "target_not_found"):
    WARNINGS.labels(_code)
