import pytest
import torch

from moodstream.models.post.mlfc import MLFC, Tokens
from moodstream.models.spec import FusionSpec


@pytest.fixture(params=[{}, {"convolution": False}, {"text_alone": True}], ids=str)
def model(request):
    torch.manual_seed(0)
    spec = FusionSpec(width=16, heads=2, layers=2, image_layers=1, **request.param)
    return MLFC(spec, classes=4, text_features=10, image_shape=(5, 6)).eval()


def alone(model, text, images):
    tokens = Tokens(text[None], torch.ones(1, len(text), dtype=torch.bool)) if len(text) else None
    owner = torch.zeros(len(images), dtype=torch.long)
    return model(tokens, model.image(images, owner, 1) if len(images) else None)[0][0]


def test_a_mixed_batch_gives_each_post_its_own_result(model):
    lengths, owner = torch.tensor([7, 3, 0, 2]), torch.tensor([1, 2, 3, 3])
    text, images = torch.randn(4, 7, 10), torch.randn(4, 5, 6)  # the padding is noise
    batch, _ = model(
        Tokens(text, torch.arange(7) < lengths[:, None]), model.image(images, owner, 4)
    )
    for post, length in enumerate(lengths):
        torch.testing.assert_close(
            batch[post], alone(model, text[post, :length], images[owner == post])
        )


def test_every_image_counts_and_their_order_does_not(model):
    text, images = torch.randn(4, 10), torch.randn(3, 5, 6)
    torch.testing.assert_close(alone(model, text, images), alone(model, text, images.flip(0)))
    assert not torch.allclose(alone(model, text, images), alone(model, text, images[:2]))


def test_every_parameter_learns(model):
    for images in (0, 1):
        alone(model, torch.randn(4, 10), torch.randn(images, 5, 6)).square().sum().backward()
    assert [name for name, value in model.named_parameters() if value.grad is None] == []
