// What the parts of the nginx module share.

#ifndef NEARPICK_EXAMPLES_NGINX_UPSTREAM_H_
#define NEARPICK_EXAMPLES_NGINX_UPSTREAM_H_

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "nearpick/c.h"

#define NANOS_PER_MSEC 1000000

extern ngx_module_t ngx_http_nearpick_module;

// Where a block's directives begin. Valid while nginx reads that block.
typedef struct {
  const ngx_conf_file_t* file;
  off_t offset;
  ngx_uint_t line;
} ngx_http_nearpick_block_t;

// One upstream block. The master reads the files, and each worker goes on from its own copy.
typedef struct {
  ngx_http_nearpick_block_t block;
  ngx_str_t name;
  ngx_array_t paths;  // Of char*.
  nearpick_query query;
  ngx_http_complex_value_t* key;  // Or NULL.
  ngx_msec_t interval;            // Between looks at the files.
  ngx_uint_t max_fails;           // These two are for a policy with no ejection.
  ngx_msec_t fail_timeout;

  nearpick_selector* selector;  // NULL in a block that does not use this module.
  uint32_t stamp;               // Of the files, when they were last read.
  ngx_uint_t is_stale;          // That reading failed.
  ngx_msec_t read_at;
  ngx_uint_t tries;

  nearpick_picker* picker;  // NULL until a worker starts.
  ngx_event_t tick;
  ngx_event_t look;
} ngx_http_nearpick_upstream_t;

// An endpoint's user data. A lease keeps it alive after the endpoint has left.
typedef struct {
  ngx_pool_t* pool;  // Holds this and the addresses.
  ngx_addr_t* addrs;
  ngx_uint_t naddrs;
  ngx_uint_t current;  // A host name can have several addresses.
#if (NGX_HTTP_SSL)
  ngx_ssl_session_t* session;
#endif
} ngx_http_nearpick_peer_t;

// peer.c
const char* ngx_http_nearpick_attach(void* context, const nearpick_endpoint* endpoint,
                                     void** user_data);
void ngx_http_nearpick_detach(void* context, void* user_data);

// watch.c
ngx_int_t ngx_http_nearpick_open(ngx_conf_t* cf, ngx_http_nearpick_upstream_t* upstream);
ngx_int_t ngx_http_nearpick_start(ngx_http_nearpick_upstream_t* upstream);

// block.c
ngx_http_nearpick_block_t ngx_http_nearpick_mark_block(const ngx_conf_t* cf);
ngx_int_t ngx_http_nearpick_check_block(const ngx_conf_t* cf,
                                        const ngx_http_nearpick_block_t* block);

// balancer.c
ngx_int_t ngx_http_nearpick_add_filter(ngx_conf_t* cf);
ngx_int_t ngx_http_nearpick_init_request(ngx_http_request_t* r, ngx_http_upstream_srv_conf_t* us);

// status.c
typedef struct {
  ngx_str_t name;
  ngx_uint_t is_metrics;
  ngx_array_t upstreams;  // Of ngx_http_nearpick_upstream_t*. Only metrics can have several.
} ngx_http_nearpick_status_t;

char* ngx_http_nearpick_status(ngx_conf_t* cf, ngx_command_t* cmd, void* conf);
void* ngx_http_nearpick_create_status(ngx_conf_t* cf);
char* ngx_http_nearpick_merge_status(ngx_conf_t* cf, void* parent, void* child);

// NULL if another module balances it, as with the one that "proxy_pass host" makes.
static ngx_inline ngx_http_nearpick_upstream_t* ngx_http_nearpick_of(
    ngx_http_upstream_srv_conf_t* us) {
  if (us->srv_conf == NULL) return NULL;
  ngx_http_nearpick_upstream_t* upstream =
      ngx_http_conf_upstream_srv_conf(us, ngx_http_nearpick_module);
  return upstream->selector != NULL ? upstream : NULL;
}

#endif  // NEARPICK_EXAMPLES_NGINX_UPSTREAM_H_
