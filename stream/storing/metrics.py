"""The metrics of the store's process, which its worker adds to its own."""

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics

disable_created_metrics()
REGISTRY = CollectorRegistry()

STORE_UP = Gauge("moodstream_store_up", "1 if its last use succeeded.", registry=REGISTRY)
STORE_LAG = Gauge(
    "moodstream_store_lag_records", "Records that the store has yet to take.", registry=REGISTRY
)
STORE_BYTES = Gauge(
    "moodstream_store_bytes", "Its posts' size, as its limit counts it.", registry=REGISTRY
)
STORE_DROPPED = Counter(
    "moodstream_store_dropped_posts_total", "Posts dropped for age or size.", registry=REGISTRY
)
TERM_POSTS = Gauge(
    "moodstream_term_window_posts",
    "A watched term's posts in its latest closed window.",
    ["term", "label"],
    registry=REGISTRY,
)
TERM_SCORE = Gauge(
    "moodstream_term_window_score", "The mean score of those posts.", ["term"], registry=REGISTRY
)
TERM_ALERTS = Counter(
    "moodstream_term_alerts_total",
    "Alerts about a watched term.",
    ["term", "direction"],
    registry=REGISTRY,
)
TERM_IN_ALERT = Gauge(
    "moodstream_term_in_alert",
    "1 from an alert until the term is calm.",
    ["term", "direction"],
    registry=REGISTRY,
)
NOTIFICATIONS = Counter(
    "moodstream_notifications_total",
    "Tries to deliver an alert, and alerts given up.",
    ["outcome"],
    registry=REGISTRY,
)

# From zero, or Prometheus would not see a series' first increase.
for _outcome in ("sent", "failed", "given_up"):
    NOTIFICATIONS.labels(_outcome)
