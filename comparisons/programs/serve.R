# Calls the function in a user's file once for each line "draws seed" of standard input.
# The arguments are that file, and the folder that holds data.R and takes output/draws.csv.
# Its own names are kept out of the global environment, and the user's names cannot mask base R's here.
local(envir = new.env(parent = baseenv()), {
  path <- commandArgs(trailingOnly = TRUE)[1]
  folder <- commandArgs(trailingOnly = TRUE)[2]
  options(warn = 1, showErrorCalls = FALSE)

  # R's own message, and the line of the user's file where there is one.
  report <- function(error) {
    places <- Filter(Negate(is.null), lapply(sys.calls(), attr, "srcref"))
    where <- vapply(places, function(p) paste0(" at ", utils::getSrcFilename(p), ", line ", p[1]), "")
    message("Error", utils::tail(where, 1), ": ", conditionMessage(error))
    quit(status = 1)
  }

  load_sampler <- function() {
    before <- ls(globalenv())
    source(path, keep.source = TRUE)
    functions <- Filter(is.function, mget(setdiff(ls(globalenv()), before), globalenv()))
    if (length(functions) == 1) return(functions[[1]])
    if ("sampler" %in% names(functions)) return(functions[["sampler"]])
    stop("the file should define one function(data, draws), or call the one to run `sampler`")
  }

  # One variable, with a column for each element, named as in theta[1,2].
  as_columns <- function(values, name, draws) {
    shape <- if (is.null(dim(values))) length(values) else dim(values)
    if (draws == 1 && shape[1] != 1) shape <- c(1, shape)  # R drops an axis of length one
    if (!(is.numeric(values) || is.logical(values)) || shape[1] != draws) {
      stop(name, " should hold numbers, with the ", draws, " draws along its first axis, but is a ",
           typeof(values), " of shape ", paste(shape, collapse = " x "))
    }
    if (!length(values)) return(NULL)
    if (length(shape) > 1) {
      index <- arrayInd(seq_len(prod(shape[-1])), shape[-1])
      storage.mode(index) <- "integer"
      name <- paste0(name, "[", apply(index, 1, paste, collapse = ","), "]")
    }
    matrix(as.numeric(values), draws, dimnames = list(NULL, name))
  }

  as_table <- function(result, draws) {
    if (is.data.frame(result) || (is.matrix(result) && !is.null(colnames(result)))) return(result)
    if (!is.list(result) || is.null(names(result)) || !all(nzchar(names(result)))) {
      stop("the function should return a named list of arrays, such as list(z = z)")
    }
    table <- do.call(cbind, unname(Map(as_columns, result, names(result), draws)))
    if (is.null(table)) stop("Not supported: all that it returns is empty")
    table
  }

  withCallingHandlers(error = report, {
    requests <- file("stdin", "r")
    sampler <- NULL
    while (length(line <- readLines(requests, 1))) {
      request <- as.integer(strsplit(line, " ")[[1]])
      if (is.null(sampler)) sampler <- load_sampler()
      data <- new.env()
      sys.source(file.path(folder, "data.R"), data)
      set.seed(request[2])
      table <- as_table(sampler(as.list(data), request[1]), request[1])
      utils::write.csv(table, file.path(folder, "output", "draws.csv"), na = "NaN", row.names = FALSE)
      flush(stdout())
      cat(folder, "\n", sep = "", file = stderr())
    }
  })
})
