"""The size limits on a post, and what else reading one depends on."""

from pydantic import BaseModel, Field

MB = 1024 * 1024


class Limits(BaseModel):
    max_record_bytes: int = Field(16 * MB, gt=0, description="Largest Kafka record.")
    max_line_bytes: int = Field(64 * MB, gt=0, description="Largest record in a file.")
    max_text_chars: int = Field(100_000, gt=0, description="Longest text.")
    max_json_depth: int = Field(64, gt=2, le=500, description="Deepest JSON nesting.")
    max_json_values: int = Field(200_000, gt=0, description="Most JSON values in a record.")
    max_meta_bytes: int = Field(64 * 1024, gt=0, description="Largest `meta`, as JSON.")
    max_id_chars: int = Field(1024, gt=0, description="Longest `id`, `created_at` or `lang`.")
    max_images: int = Field(20, gt=0, description="Most images in a post.")
    max_image_bytes: int = Field(32 * MB, gt=0, description="Largest image file.")
    max_image_pixels: int = Field(120_000_000, gt=0, description="Most pixels in an image.")
    max_video_bytes: int = Field(300 * MB, gt=0, description="Largest video or audio file.")
    max_video_seconds: float = Field(600, gt=0, description="Longest stretch of video scored.")
    max_video_pixels: int = Field(36_000_000, gt=0, description="Most pixels in a video frame.")
    max_redirects: int = Field(3, ge=0, description="Most redirects in a download.")
    download_seconds: float = Field(15, gt=0, description="Deadline to download an image.")
    video_download_seconds: float = Field(120, gt=0, description="Deadline to download a video.")


class FeedOptions(Limits):
    # Jetstream names media by their hashes alone.
    bluesky_image_url: str = Field(
        "https://cdn.bsky.app/img/feed_thumbnail/plain/{did}/{cid}@jpeg",
        description="Where a Bluesky image is fetched.",
    )
    bluesky_video_url: str = Field(
        "https://bsky.social/xrpc/com.atproto.sync.getBlob?did={did}&cid={cid}",
        description="Where a Bluesky video is fetched.",
    )
