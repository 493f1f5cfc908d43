"""Java and Kotlin."""

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree

_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def _commands(tree: Tree) -> Commands | None:
    """Both tools fetch what they need as they go, so there is no set-up."""
    gradle = tree.first(*_GRADLE)
    if "pom.xml" in tree.files and not (gradle and "gradlew" in tree.files):
        return Commands(f"{'./mvnw' if 'mvnw' in tree.files else 'mvn'} -B test", "pom.xml is Maven's")
    if not gradle:
        return None
    # Kotlin Multiplatform has no task named `test`.
    task = "jvmTest" if tree.matching("*src/commonTest/*", "*src/jvmTest/*") else "test"
    return Commands(f"{'./gradlew' if 'gradlew' in tree.files else 'gradle'} {task}", f"{gradle} is Gradle's")


LANGUAGE = Language(
    suffixes={".java": "java", ".kt": "kotlin"},
    test_files=r"[a-z0-9]Tests?\.(?:java|kt)$",
    dependency_files=r"pom\.xml|.*\.gradle(?:\.kts)?",
    cannot_load="cannot find symbol",
    infer_commands=_commands,
    project_files=("pom.xml", *_GRADLE),
    caches={"GRADLE_USER_HOME": "gradle"},
    toolchain_folders=(".sdkman/candidates",),
    toolchain_variables=("JAVA_HOME",),
)
