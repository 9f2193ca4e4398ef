"""SASL, TLS and a policy for topics on a real broker, and a password and TLS on a real Redis."""

import asyncio
import json
import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from cryptography.hazmat.primitives import serialization

from moodstream.errors import StartupError
from moodstream.feeds.limits import MB
from moodstream.stream.host.protocol import Verdict
from moodstream.stream.kafka.clients import BrokerUnreachable, admin_client, create_topics
from moodstream.stream.local.kafka import class_path, kafka_service
from moodstream.stream.local.processes import Service, accepts_connections, free_port
from moodstream.stream.pipeline.cache import VerdictCache
from moodstream.stream.settings import KafkaSettings
from tests.commands import moodstream, records
from tests.deployment import Deployment, distinct_posts, wait_for
from tests.stream.kafka.identity_provider import AUDIENCE, BRIEF_SECONDS, CLIENT, IdentityProvider

pytestmark = pytest.mark.slow

PASSWORD = "hunter2-secret"
LOGIN = {"sasl_username": "reader", "sasl_password": PASSWORD}
MODULES = "org.apache.kafka.common.security"


def write_identity(authority, path):
    """A key in the PKCS #8 form that Kafka reads, then its certificate."""
    issued = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(key + issued.cert_chain_pems[0].bytes())
    return path


def compile_policy(folder):
    # A plain JRE has the compiler's module, but no `javac`.
    javac = ["java", "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main"]
    jars = Path(class_path(print)).parent.glob("kafka-clients-*.jar")
    source = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run([*javac, "-cp", next(jars), "-d", folder, source], check=True)
    return folder


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    server, client = (write_identity(authority, folder / name) for name in ("server", "client"))
    ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    provider = IdentityProvider(server)
    (keys := folder / "keys.json").write_text(json.dumps(provider.public_keys))
    oauth = "listener.name.sasl_ssl.oauthbearer"
    properties = {
        "create.topic.policy.class.name": "ManagedPolicy",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        f"{oauth}.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
        f"{oauth}.sasl.server.callback.handler.class": (
            f"{MODULES}.oauthbearer.OAuthBearerValidatorCallbackHandler"
        ),
        # As managed clusters do, the broker closes a connection when its token expires.
        f"{oauth}.connections.max.reauth.ms": 3_600_000,
        "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.expected.issuer": provider.url,
        "sasl.oauthbearer.clock.skew.seconds": 0,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "ssl.client.auth": "required",
    }
    for listener in ("listener.name.sasl_ssl", "listener.name.sasl_plaintext"):
        plain = f'{MODULES}.plain.PlainLoginModule required user_reader="{PASSWORD}";'
        properties[f"{listener}.plain.sasl.jaas.config"] = plain
        for bits in (256, 512):
            scram = f"{MODULES}.scram.ScramLoginModule required;"
            properties[f"{listener}.scram-sha-{bits}.sasl.jaas.config"] = scram
    users = [
        f"--add-scram=SCRAM-SHA-{bits}=[name=reader,password={PASSWORD}]" for bits in (256, 512)
    ]
    kafka = kafka_service(folder, ports, print, properties, users, [compile_policy(folder)])
    redis_port = free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {redis_port} --tls-auth-clients no"
    files = ["--dir", folder, "--tls-cert-file", server, "--tls-key-file", server]
    command = ["redis-server", *options.split(), "--requirepass", PASSWORD, *files]
    redis = Service("Redis", command, folder / "redis.log", lambda: accepts_connections(redis_port))
    with pytest.MonkeyPatch.context() as patch:
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}"
        patch.setenv("JDK_JAVA_OPTIONS", allowed, prepend=" ")
        for service in (kafka, redis):
            service.start()
    try:
        for service in (kafka, redis):
            service.wait_until_ready()
        yield SimpleNamespace(
            brokers=f"127.0.0.1:{ports['PLAINTEXT']}",
            redis_url=f"rediss://:{PASSWORD}@127.0.0.1:{redis_port}/0?ssl_ca_certs={ca}",
            at=lambda listener: {"brokers": f"127.0.0.1:{ports[listener]}"},
            trust={"tls_ca_file": ca},
            client=client,
            provider=provider,
            oauth={"brokers": f"127.0.0.1:{ports['SASL_SSL']}", "tls_ca_file": ca}
            | CLIENT
            | {"sasl_mechanism": "OAUTHBEARER", "oauth_token_url": provider.url},
        )
    finally:
        for service in (kafka, redis):
            service.stop()
        provider.stop()


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-256", "client certificate"])
def test_a_post_goes_through_and_no_secret_is_logged(secured, tmp_path, way):
    settings = {
        "PLAIN": secured.at("SASL_SSL") | LOGIN | secured.trust,
        "SCRAM-SHA-256": secured.at("SASL_PLAINTEXT")
        | LOGIN
        | {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": way},
        "client certificate": secured.at("SSL") | secured.trust | {"tls_cert_file": secured.client},
    }[way]
    with Deployment(secured, tmp_path) as deployment:
        worker = deployment.start_worker(**settings, terms="order")
        (post,) = distinct_posts(1)
        assert not deployment.round_trip([post])[0]["cached"]
        assert deployment.round_trip([post | {"id": "again"}])[0]["cached"]
        if way == "PLAIN":
            env = os.environ | deployment.env
            env |= {f"MOODSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
            assert moodstream("publish", "-", input='{"text": "a"}', env=env).returncode == 0
            assert len(records(moodstream("tail", "--from-beginning", "--count=3", env=env))) == 3
        wait_for(lambda: "Counting trends" in worker.log.read_text())
        assert PASSWORD not in worker.log.read_text() + worker.get("/metrics")[1]


def test_a_worker_outlives_its_tokens_and_an_outage_of_their_provider(secured, tmp_path):
    provider, before, after = secured.provider, distinct_posts(6), distinct_posts(6)
    settings = secured.oauth | {"oauth_scope": "brief", "oauth_extensions": "logicalCluster=lkc-1"}
    with Deployment(secured, tmp_path) as deployment:
        worker = deployment.start_worker(**settings, terms="order")
        assert all("label" in result for result in deployment.round_trip(before))
        provider.down = True
        try:
            wait_for(lambda: "--oauth-token-url answered HTTP 503" in worker.log.read_text())
            time.sleep(BRIEF_SECONDS + 1)  # until its last token has expired
            deployment.send(after)
        finally:
            provider.down = False
        assert all("label" in r for r in deployment.outputs_for(p["id"] for p in after).values())
        wait_for(lambda: sum(deployment.committed().values()) == 12)
        assert worker.process.poll() is None
        printed = worker.log.read_text()
        assert not any(secret in printed for secret in (CLIENT["sasl_password"], *provider.issued))


def test_no_request_is_cut_off_when_a_session_ends(secured):
    async def ask_on():
        async with admin_client(KafkaSettings(**secured.oauth, oauth_scope="brief")) as admin:
            # From the first answer on, these outlast the token that it was given with.
            for _ in range(4 * (BRIEF_SECONDS + 2)):
                assert (await admin.describe_cluster())["brokers"]
                await asyncio.sleep(0.25)

    asyncio.run(ask_on())


def test_scram_works_over_tls(secured):
    settings = secured.at("SASL_SSL") | LOGIN | secured.trust | {"sasl_mechanism": "SCRAM-SHA-512"}

    async def brokers():
        async with admin_client(KafkaSettings(**settings)) as admin:
            return (await admin.describe_cluster())["brokers"]

    assert len(asyncio.run(brokers())) == 1


def test_clients_share_a_token(secured):
    issued = len(secured.provider.issued)
    for topic in ("first", "second"):
        asyncio.run(create_topics(KafkaSettings(**secured.oauth, oauth_scope="shared"), [topic]))
    assert len(secured.provider.issued) == issued + 1


def test_each_wrong_oauth_setting_names_its_cause(secured):
    url = secured.provider.url
    for changes, cause, passing in [
        ({"sasl_password": "mistyped"}, r"HTTP 401 \(invalid_client\)", False),
        ({"oauth_audience": "another"}, "Kafka rejected the OAuth token", False),
        ({"oauth_token_url": f"{url}/page"}, "without an access token", False),
        ({"oauth_token_url": f"{url}/moved"}, "HTTP 307", False),
        ({"tls_ca_file": None}, "certificate of --oauth-token-url", False),
        ({"oauth_token_url": f"https://127.0.0.1:{free_port()}/"}, "--oauth-token-url gave", True),
    ]:
        with pytest.raises(StartupError, match=cause) as failure:
            asyncio.run(create_topics(KafkaSettings(**secured.oauth | changes), ["posts"]))
        assert isinstance(failure.value, BrokerUnreachable) == passing
        assert "mistyped" not in str(failure.value)


@pytest.mark.parametrize(
    ("topic", "size", "note"),
    [
        ("free", 16 * MB + 128 * 1024, ""),
        ("capped", 8 * MB, "to 8 MB. With --max-record-bytes 8257536"),
        ("fixed", 17 * MB, "has its default"),
    ],
)
def test_a_topic_takes_the_largest_records_that_the_cluster_allows(
    secured, tmp_path, caplog, topic, size, note
):
    deployment = Deployment(secured, tmp_path)
    asyncio.run(create_topics(deployment.settings, [topic]))
    wanted = ConfigResource(ConfigResourceType.TOPIC, topic, {"max.message.bytes": ""})

    def described():
        (answer,) = deployment.admin(lambda admin: admin.describe_configs([wanted]))
        return answer.to_object()["resources"][0]["config_entries"]

    assert int(wait_for(described)[0]["config_value"]) == size
    assert note in caplog.text and bool(note) == bool(caplog.text)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"partitions": 101}, "partitions: 101.* at most 100 partitions. Set --partitions"),
        ({"replicas": 3}, "replicas: 3.*InvalidReplicationFactor.* --replicas"),
    ],
)
def test_a_topic_that_cannot_fit_says_what_to_set(secured, settings, cause):
    with pytest.raises(StartupError, match=cause):
        asyncio.run(create_topics(KafkaSettings(brokers=secured.brokers, **settings), ["capped-2"]))


def test_a_redis_that_is_not_trusted_or_refuses_the_password_is_not_used(secured):
    async def stores(url):
        cache, verdict = VerdictCache(url, 60), Verdict("m", [], {"probabilities": {"a": 1}})
        await cache.put("key", verdict)
        found = await cache.get("key", ["a"])
        await cache.close()
        return found == verdict

    urls = (
        secured.redis_url,
        secured.redis_url.partition("?")[0],
        secured.redis_url.replace("hunter2", "x"),
    )
    assert [asyncio.run(stores(url)) for url in urls] == [True, False, False]


def test_each_wrong_setting_names_its_cause(secured):
    sasl = secured.at("SASL_SSL") | LOGIN
    by_name = {"brokers": sasl["brokers"].replace("127.0.0.1", "localhost")}
    for settings, cause in [
        (sasl | secured.trust | {"sasl_password": "wrong"}, "refused the login"),
        (
            sasl | secured.trust | {"sasl_password": "wrong", "sasl_mechanism": "SCRAM-SHA-512"},
            "refused the login",
        ),
        (sasl, "not trusted"),
        (sasl | secured.trust | by_name, "not trusted: Hostname mismatch"),
        (secured.at("SSL"), "--security-protocol"),
        (secured.at("SSL") | secured.trust, "--tls-"),
        (secured.at("SASL_PLAINTEXT"), "--security-protocol"),
        # By default a password never travels without TLS.
        (secured.at("SASL_PLAINTEXT") | LOGIN, "to SASL_SSL"),
    ]:
        with pytest.raises(StartupError, match=cause):
            asyncio.run(create_topics(KafkaSettings(**settings), ["posts"]))


def test_a_worker_with_a_wrong_password_exits(secured, tmp_path):
    with Deployment(secured, tmp_path) as deployment:
        settings = secured.at("SASL_SSL") | secured.trust | LOGIN | {"sasl_password": "mistyped"}
        worker = deployment.start_worker(wait=False, **settings)
        assert worker.process.wait(60) == 2
        assert "refused the login" in worker.log.read_text()
        assert "mistyped" not in worker.log.read_text()
