"""Every file that is read or written."""

from bentcoin.formats.corpora.downloads import cached_corpus
from bentcoin.formats.corpora.read import FORMATS, read_counts
from bentcoin.formats.corpora.vocabulary import match_vocabulary
from bentcoin.formats.draws.read import read_draws
from bentcoin.formats.draws.stored import StoredDraws
from bentcoin.formats.programs.posteriordb import posteriordb_files
from bentcoin.formats.programs.read import read_program_data
from bentcoin.formats.programs.write import program_data, write_jags_data, write_stan_json
from bentcoin.formats.storage.checkpoint import read_checkpoint, write_checkpoint
from bentcoin.formats.storage.disk import PathLike
from bentcoin.formats.storage.folder import OutputFolder, default_folder
from bentcoin.formats.storage.netcdf import load_draws, write_draws
from bentcoin.formats.storage.results import plain, read_results, results_text, write_results
from bentcoin.formats.storage.spreadsheet import write_table

__all__ = [
    "FORMATS",
    "OutputFolder",
    "PathLike",
    "StoredDraws",
    "cached_corpus",
    "default_folder",
    "load_draws",
    "match_vocabulary",
    "plain",
    "posteriordb_files",
    "program_data",
    "read_checkpoint",
    "read_counts",
    "read_draws",
    "read_program_data",
    "read_results",
    "results_text",
    "write_checkpoint",
    "write_draws",
    "write_jags_data",
    "write_results",
    "write_stan_json",
    "write_table",
]
