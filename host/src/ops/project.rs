//! Finding a project's usual install and test commands from its lock and build files.

use std::path::Path;

use serde::Serialize;

use crate::base::files;

/// Each list has command lines.
#[derive(Default, Serialize)]
pub struct Project {
    /// The files that the commands were chosen by.
    pub files: Vec<&'static str>,
    pub setup: Vec<&'static str>,
    pub checks: Vec<&'static str>,
}

/// A file that shows which tool a project uses, with that tool's commands. An empty one stands for none.
struct Tool {
    file: &'static str,
    install: &'static str,
    test: &'static str,
}

const fn tool(file: &'static str, install: &'static str, test: &'static str) -> Tool {
    Tool {
        file,
        install,
        test,
    }
}

// In each list, the first whose file is there counts.
const NODE: [Tool; 8] = [
    tool(
        "pnpm-lock.yaml",
        "pnpm install --frozen-lockfile",
        "pnpm test",
    ),
    tool(".yarnrc.yml", "yarn install --immutable", "yarn test"),
    tool("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    tool("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    tool("bun.lockb", "bun install --frozen-lockfile", "bun run test"),
    tool("package-lock.json", "npm ci", "npm test"),
    tool("npm-shrinkwrap.json", "npm ci", "npm test"),
    tool("package.json", "npm install --no-package-lock", "npm test"),
];
const PYTHON: [Tool; 8] = [
    tool("uv.lock", "uv sync --frozen", "uv run pytest"),
    tool("poetry.lock", "poetry install", "poetry run pytest"),
    tool("pdm.lock", "pdm sync", "pdm run pytest"),
    tool("Pipfile.lock", "pipenv sync --dev", "pipenv run pytest"),
    tool("pyproject.toml", "", "python3 -m pytest"),
    tool("pytest.ini", "", "python3 -m pytest"),
    tool("setup.py", "", "python3 -m pytest"),
    tool("requirements.txt", "", "python3 -m pytest"),
];
const OTHERS: [&[Tool]; 7] = [
    &[
        tool("Cargo.lock", "cargo fetch --locked", "cargo test"),
        tool("Cargo.toml", "", "cargo test"),
    ],
    &[tool("go.mod", "go mod download", "go test ./...")],
    &[
        tool("gradlew", "", "./gradlew test"),
        tool("mvnw", "", "./mvnw test"),
        tool("pom.xml", "", "mvn test"),
    ],
    &[
        tool(".rspec", "bundle install", "bundle exec rspec"),
        tool("Gemfile.lock", "bundle install", ""),
    ],
    &[tool("composer.lock", "composer install", "")],
    &[tool("mix.exs", "mix deps.get", "mix test")],
    &[tool("deno.json", "", "deno test")],
];

impl Project {
    pub fn in_folder(root: &Path) -> Self {
        let mut project = Self::default();
        project.add(root, &NODE, has_a_test_script(root));
        project.add(root, &PYTHON, uses_pytest(root));
        for tools in OTHERS {
            project.add(root, tools, true);
        }
        if project.checks.is_empty()
            && text_of(root, "Makefile")
                .lines()
                .any(|line| line.starts_with("test:"))
        {
            project.add(root, &[tool("Makefile", "", "make test")], true);
        }
        project
    }

    fn add(&mut self, root: &Path, tools: &[Tool], has_tests: bool) {
        let Some(tool) = tools.iter().find(|tool| root.join(tool.file).is_file()) else {
            return;
        };
        let install = Some(tool.install).filter(|line| !line.is_empty());
        let test = Some(tool.test).filter(|line| has_tests && !line.is_empty());
        if install.or(test).is_some() {
            self.files.push(tool.file);
        }
        self.setup.extend(install);
        self.checks.extend(test);
    }
}

/// The script that `npm init` writes only fails.
fn has_a_test_script(root: &Path) -> bool {
    let package: serde_json::Value =
        serde_json::from_str(&text_of(root, "package.json")).unwrap_or_default();
    let script = package["scripts"]["test"].as_str();
    script.is_some_and(|script| !script.trim().is_empty() && !script.contains("no test specified"))
}

fn uses_pytest(root: &Path) -> bool {
    let has_its_files = ["pytest.ini", "conftest.py", "tests/conftest.py"]
        .iter()
        .any(|name| root.join(name).exists());
    let lists = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "tox.ini",
        "Pipfile",
        "requirements.txt",
        "requirements-dev.txt",
    ];
    let has_test_files = files::names(&root.join("tests"))
        .iter()
        .any(|name| name.starts_with("test_") && name.ends_with(".py"));
    has_its_files
        || has_test_files
        || lists
            .iter()
            .any(|name| text_of(root, name).contains("pytest"))
}

fn text_of(root: &Path, name: &str) -> String {
    files::read_text(&root.join(name))
        .ok()
        .flatten()
        .unwrap_or_default()
}
