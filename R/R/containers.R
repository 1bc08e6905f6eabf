# Each container as the same parts: `values` with genes in rows; the tables
# `obs` and `var`; `obsm`, matrices with a row for each sample; and, where the
# container vouches for them, the `units`. `raw` asks for unnormalised values.
container_parts <- function(x, assay, raw) {
    readers <- list(
        SummarizedExperiment = experiment_parts, DGEList = dge_parts,
        EList = elist_parts, EListRaw = elist_parts,
        ExpressionSet = expression_set_parts, Seurat = seurat_parts
    )
    # A container that was read from a file may come before its package.
    if (isS4(x)) check_installed(attr(class(x), "package"))
    for (class in names(readers)) {
        if (inherits(x, class)) {
            return(readers[[class]](x, assay, raw))
        }
    }
    if (length(dim(x)) != 2) {
        abort(
            "x must be a SummarizedExperiment, DGEList, EList, ExpressionSet ",
            "or Seurat object, a matrix with genes in rows, an AnnData or the ",
            "path of an h5ad file."
        )
    }
    check_no_assay(assay, "a matrix")
    list(values = x)
}

check_no_assay <- function(assay, what) {
    if (!is.null(assay)) abort("assay does not apply to ", what, ".")
}

experiment_parts <- function(x, assay, raw) {
    names <- as.character(SummarizedExperiment::assayNames(x))
    assay <- or_else(assay, default_assay(names, raw))
    positions <- seq_along(SummarizedExperiment::assays(x))
    check_choice(assay, "assay", if (is.character(assay)) names else positions)
    parts <- list(
        values = SummarizedExperiment::assay(x, assay),
        obs = SummarizedExperiment::colData(x),
        var = with_positions(SummarizedExperiment::rowData(x), x),
        record = S4Vectors::metadata(x)[["transnet"]]
    )
    if (inherits(x, "SingleCellExperiment")) {
        parts$obsm <- as.list(SingleCellExperiment::reducedDims(x))
    }
    name <- if (is.character(assay)) assay else names[assay]
    is_deseq <- inherits(x, "DESeqDataSet")
    vouched <- is_deseq || "sizeFactor" %in% names(parts$obs) ||
        !is.null(parts$record)
    if (identical(name, "counts") && vouched) {
        parts$units <- "counts"
        if (is_deseq) {
            parts <- with_gene_factors(parts, DESeq2::normalizationFactors(x))
        }
    }
    parts
}

# A gene with several ranges, such as exons, spans those on its first sequence.
with_positions <- function(genes, x) {
    ranges <- SummarizedExperiment::rowRanges(x)
    if (is.null(ranges) || "chromosome" %in% names(genes)) {
        return(genes)
    }
    S4Vectors::mcols(ranges) <- NULL
    parts <- SummarizedExperiment::as.data.frame(unname(ranges))
    if (!nrow(parts)) {
        return(genes)
    }
    gene <- factor(
        or_else(parts[["group"]], seq_len(nrow(parts))), seq_len(nrow(genes))
    )
    first <- match(levels(gene), gene)
    genes$chromosome <- as.character(parts$seqnames)[first]
    own <- parts$seqnames == genes$chromosome[gene]
    genes$start <- as.vector(tapply(parts$start[own], gene[own], min))
    genes$end <- as.vector(tapply(parts$end[own], gene[own], max))
    genes
}

default_assay <- function(names, raw) {
    if (isTRUE(raw)) {
        unlogged <- c(which(names != "logcounts"), 1)
        return(unlogged[1])
    }
    if ("logcounts" %in% names) "logcounts" else 1
}

# A factor for each gene and sample, as from tximport, is split into the
# sample's size factor and a rest by which the counts are divided here.
with_gene_factors <- function(parts, factors) {
    if (is.null(factors)) {
        return(parts)
    }
    factors <- factors / exp(rowMeans(log(factors)))
    sizes <- exp(colMeans(log(factors)))
    parts$values <- parts$values / sweep(factors, 2, sizes, "/")
    parts$obs$sizeFactor <- sizes
    parts
}

dge_parts <- function(x, assay, raw) {
    check_no_assay(assay, "a DGEList")
    obs <- x[["samples"]]
    # Totals of the genes at hand say nothing that the counts do not.
    totals <- unname(colSums(x[["counts"]]))
    if (!isTRUE(all.equal(obs[["lib.size"]], totals))) {
        obs$library_size <- obs[["lib.size"]]
    }
    # Factors of 1 were never estimated, and plain totals follow dominant genes.
    if (any(obs[["norm.factors"]] != 1)) {
        obs$sizeFactor <- obs[["lib.size"]] * obs[["norm.factors"]]
    }
    parts <- list(
        values = x[["counts"]], obs = obs, var = x[["genes"]], units = "counts"
    )
    if (is.null(x[["offset"]])) {
        return(parts)
    }
    offset <- edgeR::expandAsMatrix(x[["offset"]], dim(x[["counts"]]))
    with_gene_factors(parts, exp(offset))
}

elist_parts <- function(x, assay, raw) {
    check_no_assay(assay, "an EList")
    list(values = x[["E"]], obs = x[["targets"]], var = x[["genes"]])
}

expression_set_parts <- function(x, assay, raw) {
    assay <- or_else(assay, "exprs")
    check_choice(assay, "assay", Biobase::assayDataElementNames(x))
    list(
        values = Biobase::assayDataElement(x, assay),
        obs = Biobase::pData(x), var = Biobase::fData(x)
    )
}

seurat_parts <- function(x, assay, raw) {
    name <- or_else(assay, SeuratObject::DefaultAssay(x))
    check_choice(name, "assay", SeuratObject::Assays(x))
    assay <- x[[name]]
    values <- seurat_values(assay, name, colnames(x), raw)
    cells <- colnames(values)
    obs <- x[[]][cells, , drop = FALSE]
    if (!"ident" %in% names(obs)) obs$ident <- SeuratObject::Idents(x)[cells]
    embedding <- function(reduction) {
        places <- SeuratObject::Embeddings(x, reduction)
        places[match(cells, rownames(places)), , drop = FALSE]
    }
    genes <- match(rownames(values), rownames(assay))
    list(
        values = values, obs = obs, var = assay[[]][genes, , drop = FALSE],
        obsm = Map(embedding, SeuratObject::Reductions(x))
    )
}

# The first kind of layer that the assay has, which must cover all `cells`.
seurat_values <- function(assay, name, cells, raw) {
    for (kind in c(if (isTRUE(raw)) "counts", "data", "counts")) {
        if (!is.null(values <- joined_layers(assay, kind, cells))) break
    }
    if (is.null(values)) {
        abort("The assay ", quoted(name), " has neither data nor counts.")
    }
    if (length(lacking <- setdiff(cells, colnames(values)))) {
        counts <- joined_layers(assay, "counts", cells)
        abort(
            "The assay ", quoted(name), " has no ", kind, " for ",
            length(lacking), " of the ", length(cells), " cells, such as ",
            quoted(lacking[1]), ". ",
            if (all(cells %in% colnames(counts))) {
                "Pass normalize = TRUE to start from the counts."
            } else {
                "Leave those cells out with subset(), or name another assay."
            }
        )
    }
    values
}

# Seurat 5 may hold a layer for each batch. Left to itself, JoinLayers() would
# take scale.data for data, and stop at a layer that has the bare name.
joined_layers <- function(assay, kind, cells) {
    pattern <- sprintf("^%s($|[.])", kind)
    layers <- grep(pattern, SeuratObject::Layers(assay), value = TRUE)
    if (!length(layers)) {
        return(NULL)
    }
    first <- if (kind %in% layers) kind else layers[1]
    values <- SeuratObject::LayerData(assay, first)
    if (length(layers) == 1 || all(cells %in% colnames(values))) {
        return(values)
    }
    joined <- SeuratObject::JoinLayers(assay, pattern, new = "transnet")
    SeuratObject::LayerData(joined, "transnet")
}
