// Compiling the modules that it imports is much of Python's start, and its files do not outlast
// the tab. So the bytecode is kept in the browser's cache. Without one, Python compiles as usual.

const ADDRESS = new URL("bytecode", import.meta.url);
const QUIET = 500; // milliseconds without an import, after which new bytecode is saved

const REMEMBER = `
import marshal, zipimport
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash

known = marshal.loads(stored) if stored else {}

def remembered(path, source):
    digest = source_hash(source)  # of this version of Python, too
    old_digest, bytecode = known.get(path, (None, None))
    if old_digest == digest:
        return marshal.loads(bytecode)
    code = compile(source, path, "exec", dont_inherit=True)
    known[path] = digest, marshal.dumps(code)
    changed()
    return code

SourceFileLoader.source_to_code = lambda self, source, path, *_, **__: remembered(path, source)
zipimport._compile_source = remembered  # the standard library is a zip file
lambda: marshal.dumps(known)
`;

const cache = Promise.resolve().then(() => caches.open("dlkit"));
const stored = cache.then(async (found) => (await found.match(ADDRESS)).arrayBuffer()).catch(() => undefined);

export async function keepBytecode(python) {
  let timer;
  async function save() {
    const bytes = everything();
    const response = new Response(bytes.toJs());
    bytes.destroy();
    await (await cache).put(ADDRESS, response);
  }
  function changed() {
    clearTimeout(timer);
    timer = setTimeout(() => save().catch(console.warn), QUIET);
  }
  const everything = python.runPython(REMEMBER, { globals: python.toPy({ stored: await stored, changed }) });
}
