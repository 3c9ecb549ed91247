"""Download Delta's JARs from Maven once, and cache them."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from zamler.errors import ZamlerError

# Spark's default resolver also queries a second repository, and floods the log when that one is unreachable.
MAVEN_CENTRAL_IVY_SETTINGS = """<ivysettings><settings defaultResolver="central"/>
<resolvers><ibiblio name="central" m2compatible="true"/></resolvers></ivysettings>"""
_RESOLVER_PROPERTIES = ("spark.jars.ivySettings", "spark.jars.repositories")


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zamler")


def require_java() -> None:
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{java_home}/bin" if java_home else None):
        problem = f"JAVA_HOME ({java_home}) has no bin/java" if java_home else "there is no java on the PATH"
        raise ZamlerError(f"Spark needs Java 17 or later, and {problem}: install it, or set JAVA_HOME")


def resolve_delta_jars(properties: Mapping[str, str]) -> list[Path]:
    return resolve_package_jars(get_delta_coordinate(), properties)


def get_delta_coordinate() -> str:
    """Return the Maven coordinate of the JAR that the installed `delta-spark` package names for this Spark."""
    try:
        from delta import configure_spark_with_delta_pip
    except ModuleNotFoundError as error:
        raise ZamlerError(
            f"Spark {pyspark.__version__} has no Delta Lake: install the delta-spark release for it "
            "(zamler's `local` extra has both), or pass Delta's JAR to spark-submit with --packages"
        ) from error
    return str(configure_spark_with_delta_pip(SparkSession.Builder())._options["spark.jars.packages"])


def resolve_package_jars(package: str, properties: Mapping[str, str]) -> list[Path]:
    """Return the cached JARs of the Maven `package` and its dependencies, except those that Spark includes."""
    directory = get_cache_directory() / "jars" / package.replace(":", "-")
    if not directory.is_dir():
        _download_package(package, properties, directory)
    spark_artifacts = {_parse_artifact_name(jar.name) for jar in (_get_spark_home() / "jars").glob("*.jar")}
    jars = sorted(directory.glob("*.jar"))
    return [jar for jar in jars if _parse_artifact_name(jar.name.partition("_")[2]) not in spark_artifacts]


def _download_package(package: str, properties: Mapping[str, str], destination: Path) -> None:
    """Download `package` into `destination` with spark-submit, using the `spark.jars.*` entries of `properties`."""
    require_java()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as directory:
        script, settings = Path(directory, "nothing.py"), Path(directory, "ivysettings.xml")
        script.touch()
        settings.write_text(MAVEN_CENTRAL_IVY_SETTINGS)
        resolver_properties = {key: value for key, value in properties.items() if key.startswith("spark.jars.")}
        if not any(key in resolver_properties or key in _read_spark_defaults() for key in _RESOLVER_PROPERTIES):
            resolver_properties["spark.jars.ivySettings"] = str(settings)
        resolver_properties |= {"spark.jars.packages": package, "spark.jars.ivy": directory}
        options = [argument for key, value in resolver_properties.items() for argument in ("--conf", f"{key}={value}")]
        command = [str(_get_spark_home() / "bin/spark-submit"), "--master", "local", *options, str(script)]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if "UnsupportedClassVersionError" in process.stderr:
            raise ZamlerError("Spark needs Java 17 or later, and this Java is older: install it, or set JAVA_HOME")
        if ":: retrieving ::" not in process.stderr + process.stdout:
            raise ZamlerError(
                f"could not download {package} from Maven: check the network, "
                "or name your own repository in spark.jars.ivySettings under [spark] in the settings"
            )
        if not destination.is_dir():  # another process may have downloaded it meanwhile
            Path(directory, "jars").rename(destination)


def _get_spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)


def _read_spark_defaults() -> str:
    defaults = Path(os.environ.get("SPARK_CONF_DIR") or _get_spark_home() / "conf", "spark-defaults.conf")
    return defaults.read_text() if defaults.is_file() else ""


def _parse_artifact_name(file_name: str) -> str:
    """Return the `file_name` of a JAR without its version and extension."""
    return file_name.rpartition("-")[0]
