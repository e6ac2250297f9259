from pathlib import Path

import kubernetes_validate
import pytest

from monitor.config.load import load_config
from tests.deploy.shipped import read_yaml

MANIFESTS = {path.stem: read_yaml(path) for path in Path("deploy/kubernetes").glob("*.yaml")}
REPLICATED = {path.stem: read_yaml(path) for path in Path("deploy/kubernetes/replicated").glob("*.yaml")}


@pytest.mark.parametrize("version", ["1.30", "1.37"])
@pytest.mark.parametrize("path", sorted(Path("deploy/kubernetes").rglob("*.yaml")), ids=str)
def test_a_manifest_fits_the_schema(path, version):
    kubernetes_validate.validate(read_yaml(path), version, strict=True)


def test_the_config_map_loads(tmp_path):
    (tmp_path / "monitor.yaml").write_text(MANIFESTS["configmap"]["data"]["monitor.yaml"])
    assert load_config(tmp_path / "monitor.yaml").inputs


def test_the_pod_fits_the_image():
    dockerfile = Path("deploy/Dockerfile").read_text()
    pod = MANIFESTS["statefulset"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert "USER {runAsUser}:{runAsGroup}\n".format(**pod["securityContext"]) in dockerfile
    assert f"_LISTEN=0.0.0.0:{container['ports'][0]['containerPort']} " in dockerfile
    assert f"_STATE_DIR={mounts['state']}\n" in dockerfile
    assert f'"{mounts["config"]}/monitor.yaml"' in dockerfile


def test_the_replicas_config_map_makes_a_cluster_with_a_shard_for_every_pod(tmp_path):
    (tmp_path / "monitor.yaml").write_text(REPLICATED["configmap"]["data"]["monitor.yaml"])
    assert load_config(tmp_path / "monitor.yaml").cluster.shards >= REPLICATED["deployment"]["spec"]["replicas"]


def test_a_replicas_container_is_the_single_daemons_on_scratch_space():
    workloads = (MANIFESTS["statefulset"], REPLICATED["deployment"])
    (theirs,), (ours,) = (each["spec"]["template"]["spec"]["containers"] for each in workloads)
    assert ours == theirs
    volumes = {volume["name"]: volume for volume in workloads[1]["spec"]["template"]["spec"]["volumes"]}
    assert "medium" not in volumes["state"]["emptyDir"]
