"""SASL and TLS on a real broker, and a password and TLS on a real Redis."""

import asyncio
import os
from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from moodstream.stream.errors import StartupError
from moodstream.stream.host.protocol import Verdict
from moodstream.stream.kafka.clients import create_topics
from moodstream.stream.local.kafka import kafka_service
from moodstream.stream.local.processes import Service, accepts_connections, free_port
from moodstream.stream.pipeline.cache import VerdictCache
from moodstream.stream.settings import KafkaSettings
from tests.commands import moodstream, records
from tests.deployment import Deployment, distinct_posts, wait_for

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


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    server, client = (write_identity(authority, folder / name) for name in ("server", "client"))
    ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    properties = {
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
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
    kafka = kafka_service(folder, ports, print, properties, users)
    redis_port = free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {redis_port} --tls-auth-clients no"
    files = ["--dir", folder, "--tls-cert-file", server, "--tls-key-file", server]
    command = ["redis-server", *options.split(), "--requirepass", PASSWORD, *files]
    redis = Service("Redis", command, folder / "redis.log", lambda: accepts_connections(redis_port))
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
        )
    finally:
        for service in (kafka, redis):
            service.stop()


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "client certificate"])
def test_a_post_goes_through_and_no_secret_is_logged(secured, tmp_path, way):
    settings = {
        "PLAIN": secured.at("SASL_SSL") | LOGIN | secured.trust,
        "SCRAM-SHA-256": secured.at("SASL_PLAINTEXT")
        | LOGIN
        | {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": way},
        "SCRAM-SHA-512": secured.at("SASL_SSL") | LOGIN | secured.trust | {"sasl_mechanism": way},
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
