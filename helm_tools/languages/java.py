"""Java and Kotlin."""

from helm_tools.languages.common.language import Language

LANGUAGE = Language(
    suffixes={".java": "java", ".kt": "kotlin"},
    test_files=r"[a-z0-9]Tests?\.(?:java|kt)$",
    dependency_files=r"pom\.xml|.*\.gradle(?:\.kts)?",
    cannot_load="cannot find symbol",
    project_files=("pom.xml", "build.gradle", "build.gradle.kts"),
    caches={"GRADLE_USER_HOME": "gradle"},
    toolchain_folders=(".sdkman/candidates",),
    toolchain_variables=("JAVA_HOME",),
)
