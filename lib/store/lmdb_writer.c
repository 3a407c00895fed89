/* Writing an LMDB with liblmdb, in transactions of bounded size, growing the map as it fills. */
#include <errno.h>
#include <unistd.h>

#include <lmdb.h>

#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/store/lmdb.h"

enum { TRANSACTION_BYTES = 16 << 20, FIRST_MAP_SIZE = 1 << 20 };

typedef struct lmdb_writer {
    const char *path;
    MDB_env *env;
    MDB_txn *transaction;
    MDB_dbi database;
    /* The open transaction's records, each as two sizes, key and value. A full map ruins the
     * transaction, and they must be put again. */
    px_buffer log;
} lmdb_writer;

static px_status check(const lmdb_writer *writer, int code, px_error *err) {
    if (code == MDB_SUCCESS) return PX_OK;
    if (code == ENOMEM) return px_fail_memory(err);
    /* liblmdb reports a short write as EIO. */
    return px_fail(err, PX_EIO, "%s: cannot write: %s%s", writer->path, mdb_strerror(code),
                   code == EIO ? " (is the disk full?)" : "");
}

static void abort_transaction(lmdb_writer *writer) {
    if (writer->transaction) mdb_txn_abort(writer->transaction);
    writer->transaction = NULL;
}

static int begin(lmdb_writer *writer) {
    if (writer->transaction) return MDB_SUCCESS;
    int code = mdb_txn_begin(writer->env, NULL, 0, &writer->transaction);
    return code ? code : mdb_dbi_open(writer->transaction, NULL, 0, &writer->database);
}

static int put(lmdb_writer *writer, px_bytes key, px_bytes value) {
    int code = begin(writer);
    if (code) return code;
    /* Appending fills pages to the brim, but takes only a key above all others. */
    static const unsigned ways[] = {MDB_APPEND, MDB_NOOVERWRITE};
    for (size_t i = 0; i < PX_COUNT(ways); i++) {
        MDB_val k = {key.size, (void *)key.data}, v = {value.size, (void *)value.data};
        code = mdb_put(writer->transaction, writer->database, &k, &v, ways[i]);
        if (code != MDB_KEYEXIST) break;
    }
    return code;
}

static bool needs_larger_map(int code) {
    return code == MDB_MAP_FULL || code == MDB_MAP_RESIZED;
}

static int grow_and_replay(lmdb_writer *writer) {
    int code;
    do {
        abort_transaction(writer);
        MDB_envinfo info;
        code = mdb_env_info(writer->env, &info);
        if (!code) code = mdb_env_set_mapsize(writer->env, 2 * info.me_mapsize);
        for (px_bytes rest = px_buffer_bytes(&writer->log); rest.size && !code;) {
            px_bytes key = px_bytes_of(rest.data + 16, px_load_le64(rest.data));
            px_bytes value = px_bytes_of(key.data + key.size, px_load_le64(rest.data + 8));
            code = put(writer, key, value);
            rest = px_bytes_from(rest, 16 + key.size + value.size);
        }
    } while (needs_larger_map(code));
    return code;
}

/* liblmdb does not write a last page that it freed again, and the file would look cut off. */
static int fill_last_page(MDB_env *env) {
    MDB_envinfo info;
    MDB_stat tree;
    struct stat file;
    int fd, code = mdb_env_info(env, &info);
    if (!code) code = mdb_env_stat(env, &tree);
    if (!code) code = mdb_env_get_fd(env, &fd);
    if (code) return code;
    off_t size = (off_t)((info.me_last_pgno + 1) * tree.ms_psize);
    return fstat(fd, &file) || (file.st_size < size && ftruncate(fd, size)) ? errno : MDB_SUCCESS;
}

static px_status writer_flush(void *state, px_error *err) {
    lmdb_writer *writer = state;
    int code = MDB_SUCCESS;
    while (writer->transaction && !code) {
        code = mdb_txn_commit(writer->transaction);
        writer->transaction = NULL;
        if (needs_larger_map(code)) code = grow_and_replay(writer);
    }
    if (!code) code = fill_last_page(writer->env);
    px_buffer_clear(&writer->log);
    return check(writer, code, err);
}

static px_status writer_put(void *state, px_bytes key, px_bytes value, px_error *err) {
    lmdb_writer *writer = state;
    int longest = mdb_env_get_maxkeysize(writer->env);
    if (key.size == 0 || key.size > (size_t)longest || value.size > UINT32_MAX)
        return px_fail(err, PX_EINVAL, "%s: a key has 1 to %d bytes, and a value under 4 GiB",
                       writer->path, longest);
    if (!value.data) value.data = key.data; /* liblmdb copies even no bytes */
    int code = put(writer, key, value);
    while (needs_larger_map(code)) {
        code = grow_and_replay(writer);
        if (!code) code = put(writer, key, value);
    }
    if (code == MDB_KEYEXIST)
        return px_fail(err, PX_EEXIST, "%s: the key '%.*s' is there already", writer->path,
                       (int)key.size, key.data);
    PX_TRY(check(writer, code, err));

    const uint64_t sizes[2] = {key.size, value.size};
    px_buffer_append(&writer->log, sizes, sizeof sizes);
    px_buffer_append(&writer->log, key.data, key.size);
    px_buffer_append(&writer->log, value.data, value.size);
    PX_TRY(px_buffer_check(&writer->log, err));
    return writer->log.size >= TRANSACTION_BYTES ? writer_flush(writer, err) : PX_OK;
}

static px_status writer_open(void *state, const char *path, px_store_mode mode, px_error *err) {
    lmdb_writer *writer = state;
    writer->path = path;
    if (mkdir(path, 0777) != 0 && (errno != EEXIST || mode == PX_STORE_CREATE))
        return px_fail_errno(err, "%s: cannot create it", path);
    if (px_store_lmdb.matches(path)) { /* liblmdb would crash on a cut-off file */
        px_store *existing;
        PX_TRY(px_store_open(path, px_store_lmdb.name, &existing, err));
        px_store_close(existing);
    }
    PX_TRY(check(writer, mdb_env_create(&writer->env), err));
    /* liblmdb raises the size to what an existing store uses. */
    PX_TRY(check(writer, mdb_env_set_mapsize(writer->env, FIRST_MAP_SIZE), err));
    /* Having made the folder, we need no lock; without one, network file systems work too. */
    unsigned flags = mode == PX_STORE_CREATE ? MDB_NOLOCK : 0;
    PX_TRY(check(writer, mdb_env_open(writer->env, path, flags, 0666), err));

    char *data = px_format("%s/data.mdb", path);
    px_status status = data ? px_sync_parent(data, err) : px_fail_memory(err);
    free(data);
    return status ? status : px_sync_parent(path, err);
}

static void writer_close(void *state) {
    lmdb_writer *writer = state;
    abort_transaction(writer);
    if (writer->env) mdb_env_close(writer->env);
    px_buffer_free(&writer->log);
}

const px_store_writer_ops px_lmdb_writer = {sizeof(lmdb_writer), writer_open, writer_put,
                                            writer_flush, writer_close};

static int drop_after(lmdb_writer *writer, uint64_t count) {
    MDB_envinfo info;
    MDB_stat tree;
    MDB_cursor *cursor;
    int code = mdb_env_info(writer->env, &info);
    /* Deleting copies pages too, though never more than there are. */
    if (!code) code = mdb_env_set_mapsize(writer->env, 2 * info.me_mapsize);
    if (!code) code = begin(writer);
    if (!code) code = mdb_stat(writer->transaction, writer->database, &tree);
    if (!code) code = mdb_cursor_open(writer->transaction, writer->database, &cursor);
    if (code || tree.ms_entries < count) return code ? code : MDB_NOTFOUND;
    for (uint64_t left = tree.ms_entries; left > count && !code; left--) {
        MDB_val key, value;
        code = mdb_cursor_get(cursor, &key, &value, MDB_LAST);
        if (!code) code = mdb_cursor_del(cursor, 0);
    }
    if (code) return code;
    code = mdb_txn_commit(writer->transaction);
    writer->transaction = NULL;
    return code ? code : fill_last_page(writer->env);
}

px_status px_lmdb_truncate(const char *path, uint64_t count, px_error *err) {
    lmdb_writer writer = {0};
    px_status status = writer_open(&writer, path, PX_STORE_APPEND, err);
    if (!status) status = check(&writer, drop_after(&writer, count), err);
    writer_close(&writer);
    return status;
}

static px_status put_all(lmdb_writer *writer, const px_store *store, px_error *err) {
    for (uint64_t i = 0; i < px_store_count(store); i++) {
        px_store_entry entry;
        PX_TRY(px_store_get(store, i, &entry, err));
        PX_TRY(writer_put(writer, entry.key, entry.value, err));
    }
    return writer_flush(writer, err);
}

static void copy_mode(const char *from, MDB_env *to) {
    char *data = px_format("%s/data.mdb", from);
    struct stat info;
    int fd;
    if (data && stat(data, &info) == 0 && mdb_env_get_fd(to, &fd) == MDB_SUCCESS)
        fchmod(fd, info.st_mode & 0777); /* not every file system has modes */
    free(data);
}

px_status px_lmdb_rewrite(const char *from, const char *to, px_error *err) {
    px_store *store;
    PX_TRY(px_store_open(from, px_store_lmdb.name, &store, err));
    lmdb_writer writer = {0};
    px_status status = writer_open(&writer, to, PX_STORE_CREATE, err);
    if (!status) copy_mode(from, writer.env);
    if (!status) status = put_all(&writer, store, err);
    writer_close(&writer);
    px_store_close(store);
    return status;
}
