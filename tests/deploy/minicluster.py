"""A real HDFS and YARN of one node each, on loopback, from Hadoop's own test cluster."""

import os
from contextlib import contextmanager
from pathlib import Path

import pyspark
from py4j.java_gateway import JavaGateway

from zamler.lake.execution.jars import resolve_package_jars

SPARK_JARS = Path(pyspark.__file__).parent / "jars"
PACKAGES = (
    "org.apache.hadoop:hadoop-client-minicluster:3.5.0",
    "org.mockito:mockito-core:4.11.0",
    "org.junit.jupiter:junit-jupiter-api:5.14.2",
    "ch.qos.reload4j:reload4j:1.2.25",
    "org.bouncycastle:bcpkix-jdk18on:1.81",
)
SETTINGS = {
    "dfs.replication": 1,
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 20480,
    "yarn.nodemanager.localizer.cache.target-size-mb": 30720,
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.hostname": "localhost",
    "yarn.nodemanager.bind-host": "127.0.0.1",
    "yarn.resourcemanager.bind-host": "127.0.0.1",
}


@contextmanager
def start_minicluster(directory):
    """Yield the directory for HADOOP_CONF_DIR and the URI of HDFS."""
    jars = [jar for package in PACKAGES for jar in resolve_package_jars(package, {})]
    jars += [jar for name in ("hadoop-client-*", "slf4j-api-*", "commons-logging-*") for jar in SPARK_JARS.glob(name)]
    conf = directory / "conf"
    conf.mkdir()
    with (directory / "cluster.log").open("w") as log:
        gateway = JavaGateway.launch_gateway(
            classpath=os.pathsep.join(map(str, jars)),
            javaopts=["--add-opens=java.base/java.lang=ALL-UNNAMED", f"-Dtest.build.data={directory}"],
            die_on_exit=True,
            redirect_stdout=log,
            redirect_stderr=log,
            cwd=directory,
        )
        hadoop = gateway.jvm.org.apache.hadoop
        settings = hadoop.yarn.conf.YarnConfiguration()
        for key, value in (SETTINGS | {"yarn.nodemanager.admin-env": f"HADOOP_CONF_DIR={conf}"}).items():
            settings.set(key, str(value))
        hdfs = hadoop.hdfs.MiniDFSCluster.Builder(settings).build()
        yarn = hadoop.yarn.server.MiniYARNCluster("zamler", 1, 1, 1)
        try:
            yarn.init(settings)
            yarn.start()
            assert yarn.waitForNodeManagersToConnect(60_000)
            settings = yarn.getConfig()
            settings.set("net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.ScriptBasedMapping")
            for name in ("core-site.xml", "yarn-site.xml"):
                file = gateway.jvm.java.io.FileOutputStream(str(conf / name))
                settings.writeXml(file)
                file.close()
            yield conf, f"hdfs://localhost:{hdfs.getNameNodePort()}"
        finally:
            yarn.stop()
            hdfs.shutdown()
            gateway.shutdown()
            gateway.java_process.terminate()
            gateway.java_process.wait()  # it goes on deleting blocks until it has exited
