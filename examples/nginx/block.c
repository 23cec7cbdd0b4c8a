// Refuses whatever nearpick would leave without effect in its upstream block.
//
// Directives such as "sticky" and "check" work through nginx's own list of peers, which is empty
// here. Nothing tells afterwards that one was given, so the block is read a second time, from its
// start, by nginx's own parser. Other modules add more such directives, so only those that are
// known to work are let through.

#include "upstream.h"

// The size of nginx's own, which bounds a word's length.
#define PARSER_BUFFER 4096

static char* check_directive(ngx_conf_t* cf, ngx_command_t* unused, void* conf) {
  const char* name = (char*)((ngx_str_t*)cf->args->elts)[0].data;
  if (strcmp(name, "include") == 0) {
    return cf->args->nelts == 2 ? ngx_conf_include(cf, NULL, NULL) : NGX_CONF_OK;
  }
  if (strcmp(name, "nearpick") == 0 || strncmp(name, "keepalive", strlen("keepalive")) == 0) {
    return NGX_CONF_OK;
  }
  ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                     "nearpick: this upstream cannot also have \"%s\": the policy chooses its "
                     "servers, and only the keepalive directives still apply",
                     name);
  return NGX_CONF_ERROR;
}

ngx_http_nearpick_block_t ngx_http_nearpick_mark_block(const ngx_conf_t* cf) {
  const ngx_conf_file_t* file = cf->conf_file;
  const off_t unread = file->buffer->last - file->buffer->pos;
  return (ngx_http_nearpick_block_t){file, file->file.offset - unread, file->line};
}

ngx_int_t ngx_http_nearpick_check_block(const ngx_conf_t* cf,
                                        const ngx_http_nearpick_block_t* block) {
  // nginx reads a file by offset, so the two readers can share its descriptor.
  ngx_conf_file_t file = {.file = block->file->file,
                          .buffer = ngx_create_temp_buf(cf->temp_pool, PARSER_BUFFER),
                          .line = block->line};
  file.file.offset = block->offset;
  ngx_conf_t again = *cf;
  again.conf_file = &file;
  again.args = ngx_array_create(cf->temp_pool, 8, sizeof(ngx_str_t));
  again.handler = check_directive;
  if (file.buffer == NULL || again.args == NULL) return NGX_ERROR;
  return ngx_conf_parse(&again, NULL) == NGX_CONF_OK ? NGX_OK : NGX_ERROR;
}
