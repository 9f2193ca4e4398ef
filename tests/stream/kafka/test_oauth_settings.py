import pytest
from pydantic import ValidationError

from moodstream.stream.kafka.oauth import token_source
from moodstream.stream.settings import KafkaSettings

OAUTH = {
    "sasl_mechanism": "OAUTHBEARER",
    "sasl_username": "id",
    "sasl_password": "hunter2",
    "oauth_token_url": "https://login.example/token",
}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sasl_mechanism": "PLAIN"}, "OAuth needs"),  # or the secret would go to the broker
        ({"oauth_token_url": ""}, "OAuth needs"),
        ({"sasl_username": "", "sasl_password": ""}, "OAuth needs"),
        ({"oauth_token_url": "http://login.example/token"}, "must be https"),
        ({"oauth_token_url": "login.example"}, "expected https"),
        ({"oauth_token_url": "https://id:hunter2@login.example"}, "no login"),
        ({"oauth_extensions": "lkc-1"}, "NAME=VALUE"),
        ({"oauth_extensions": "a=b\x01auth=c"}, "NAME=VALUE"),
    ],
)
def test_settings_that_cannot_work_or_would_leak_are_refused(changes, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        KafkaSettings(**OAUTH | changes)
    assert "hunter2" not in str(refusal.value)


def test_extensions_are_given_by_name():
    settings = KafkaSettings(**OAUTH, oauth_extensions="logicalCluster=lkc-1, identityPoolId=a=b")
    assert token_source(settings).extensions() == {
        "logicalCluster": "lkc-1",
        "identityPoolId": "a=b",
    }
