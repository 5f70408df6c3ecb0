# The only file that touches Python. Nothing is started until the first request.

session <- new.env(parent = emptyenv())

fail <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = c(class, "ordfuse_error")))
}

adapter <- function() {
  if (is.null(session$adapter)) {
    session$adapter <- tryCatch(import_adapter(), error = explain_missing_package)
  }
  session$adapter
}

# reticulate looks in the user's choice of Python, and then in the environment "r-ordfuse". After
# that it would download a new Python, which cannot have ordfuse: it is sent to PATH instead.
import_adapter <- function() {
  required <- any(grepl("ordfuse", reticulate::py_require()$packages, fixed = TRUE))
  if (!required && !nzchar(Sys.getenv("RETICULATE_USE_MANAGED_VENV"))) {
    Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
    on.exit(Sys.unsetenv("RETICULATE_USE_MANAGED_VENV"))
  }
  reticulate::import("ordfuse.r_adapter")
}

ordfuse_available <- function() {
  tryCatch(!is.null(adapter()), ordfuse_not_installed = function(error) FALSE)
}

explain_missing_package <- function(error) {
  python <- if (reticulate::py_available()) paste0(" in ", reticulate::py_config()$python)
  reason <- strsplit(conditionMessage(error), "\n", fixed = TRUE)[[1]][1]
  fail(
    "The Python package ordfuse could not be loaded", python, " (", reason, ").\n",
    "Install it with ordfuse::install_ordfuse(source), where source is the folder of a checkout, ",
    "a wheel or a git URL, or set RETICULATE_PYTHON to a Python that has it. Then restart R.",
    class = "ordfuse_not_installed"
  )
}

# Runs a function of requests.py or reporting.py, in ordfuse/r_adapter/.
request <- function(name, ...) {
  reply <- adapter()$call(name, ...)
  for (text in reply$warnings) warning(text, call. = FALSE)
  if (!is.null(reply$error)) fail(reply$error)
  from_python(reply$value)
}

# An attribute of a Python result, or what its method returns for these options. The leading dots
# keep an option called `path` from being taken for an argument.
member <- function(.owner, .path, ...) {
  request("get", .owner, as.list(.path), send_options(list(...)))
}

install_ordfuse <- function(source, envname = "r-ordfuse") {
  is_text <- !missing(source) && is.character(source) && length(source) == 1
  if (is_text && file.exists(source)) {
    source <- normalizePath(source)
  } else if (!is_text || !grepl("^[a-z][a-z0-9+]*://", source)) {
    # A bare name would fetch whatever package has that name on PyPI.
    fail("`source` must be the folder of an ordfuse checkout, a wheel file or a git URL.")
  } else if (!grepl("^git\\+|\\.(whl|tar\\.gz|zip)$", source)) {
    source <- paste0("git+", source)
  }
  if (!reticulate::virtualenv_exists(envname)) {
    reticulate::virtualenv_create(envname, version = ">=3.10", packages = FALSE)
  }
  reticulate::virtualenv_install(envname, source)
  python <- reticulate::virtualenv_python(envname)
  if (envname != "r-ordfuse" || nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
    message("To use it, set RETICULATE_PYTHON to ", python, " and restart R.")
  } else if (reticulate::py_available()) {
    message("Restart R to use it.")
  }
  invisible(python)
}
