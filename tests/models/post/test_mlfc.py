import pytest
import torch

from moodstream.models.post.mlfc import MLFC, Tokens
from moodstream.models.post.rows import picture_of
from moodstream.models.post.spec import FusionSpec


@pytest.fixture(params=[{}, {"convolution": False}, {"text_alone": True}], ids=str)
def model(request):
    torch.manual_seed(0)
    spec = FusionSpec(width=16, heads=2, layers=2, image_layers=1, **request.param)
    return MLFC(spec, classes=4, text_features=10, image_shape=(5, 6)).eval()


def alone(model, text, images):
    tokens = Tokens(text[None], torch.ones(1, len(text), dtype=torch.bool)) if len(text) else None
    return model(tokens, picture_of(model.image(images))[None] if len(images) else None)[0][0]


@pytest.mark.parametrize("count", [0, 2], ids=["text", "text and images"])
def test_a_batch_gives_each_post_its_own_result(model, count):
    lengths = torch.tensor([7, 3, 1])
    text, images = torch.randn(3, 7, 10), torch.randn(3, count, 5, 6)  # the padding is noise
    pictures = torch.stack([picture_of(model.image(own)) for own in images]) if count else None
    batch, _ = model(Tokens(text, torch.arange(7) < lengths[:, None]), pictures)
    for post, length in enumerate(lengths):
        torch.testing.assert_close(batch[post], alone(model, text[post, :length], images[post]))


def test_every_image_counts_and_their_order_does_not(model):
    text, images = torch.randn(4, 10), torch.randn(3, 5, 6)
    torch.testing.assert_close(alone(model, text, images), alone(model, text, images.flip(0)))
    assert not torch.allclose(alone(model, text, images), alone(model, text, images[:2]))


def test_every_parameter_learns(model):
    for images in (0, 1):
        alone(model, torch.randn(4, 10), torch.randn(images, 5, 6)).square().sum().backward()
    assert [name for name, value in model.named_parameters() if value.grad is None] == []
