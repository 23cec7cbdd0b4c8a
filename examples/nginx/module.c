// The nearpick directive, and the module's hooks. docs/guide/nginx.md is the manual.

#include "upstream.h"

static const struct {
  const char* name;
  size_t offset;
} kQueryFields[] = {
    {"service", offsetof(nearpick_query, service)}, {"port", offsetof(nearpick_query, port)},
    {"system", offsetof(nearpick_query, system)},   {"rule", offsetof(nearpick_query, rule)},
    {"traffic", offsetof(nearpick_query, traffic)}, {"family", offsetof(nearpick_query, family)},
    {"node", offsetof(nearpick_query, node)},       {"zone", offsetof(nearpick_query, zone)},
    {"region", offsetof(nearpick_query, region)},   {"subzone", offsetof(nearpick_query, subzone)},
};

// These five return NULL, or what is wrong.

static const char* add_label(ngx_conf_t* cf, char* pair, const nearpick_label** labels,
                             size_t* count) {
  char* equals = strchr(pair, '=');
  if (equals == NULL) return "needs KEY=VALUE";
  if (*labels == NULL) *labels = ngx_palloc(cf->pool, cf->args->nelts * sizeof **labels);
  if (*labels == NULL) return "needs more memory";
  *equals = '\0';
  ((nearpick_label*)*labels)[(*count)++] = (nearpick_label){pair, equals + 1};
  return NULL;
}

static const char* set_key(ngx_conf_t* cf, ngx_str_t* text,
                           ngx_http_nearpick_upstream_t* upstream) {
  if (upstream->key != NULL) return "is given twice";
  upstream->key = ngx_palloc(cf->pool, sizeof *upstream->key);
  if (upstream->key == NULL) return "needs more memory";
  ngx_http_compile_complex_value_t compile = {
      .cf = cf, .value = text, .complex_value = upstream->key};
  if (ngx_http_compile_complex_value(&compile) != NGX_OK) return "cannot be read";
  return upstream->key->lengths == NULL ? "needs a variable, or every request has the same" : NULL;
}

static const char* set_time(ngx_str_t* text, ngx_msec_t* field) {
  if (*field != 0) return "is given twice";
  const ngx_int_t time = ngx_parse_time(text, 0);
  *field = time;
  return time > 0 && time <= INT32_MAX ? NULL
                                       : "needs a time above 0 and within 24d, such as 500ms";
}

static const char* set_peer(char* value, nearpick_query* query) {
  if (query->peer_count != 0) return "is given twice";
  char* slash = strchr(value, '/');
  if (slash == NULL) return "needs INDEX/COUNT, such as 0/4";
  const ngx_int_t index = ngx_atoi((u_char*)value, slash - value);
  const ngx_int_t count = ngx_atoi((u_char*)slash + 1, strlen(slash + 1));
  if (index < 0 || index >= count || count > INT32_MAX) return "needs an index from 0 to COUNT - 1";
  query->peer_index = index;
  query->peer_count = count;
  return NULL;
}

static const char* set_parameter(ngx_conf_t* cf, const char* name, char* value,
                                 ngx_http_nearpick_upstream_t* upstream) {
  nearpick_query* query = &upstream->query;
  ngx_str_t text = {ngx_strlen(value), (u_char*)value};
  if (text.len == 0) return "has no value";
  if (strcmp(name, "key") == 0) return set_key(cf, &text, upstream);
  if (strchr(value, '$') != NULL) return "cannot be a variable";
  if (strcmp(name, "label") == 0) return add_label(cf, value, &query->labels, &query->label_count);
  if (strcmp(name, "subset") == 0)
    return add_label(cf, value, &query->subset, &query->subset_count);
  if (strcmp(name, "interval") == 0) return set_time(&text, &upstream->interval);
  if (strcmp(name, "fail_timeout") == 0) return set_time(&text, &upstream->fail_timeout);
  if (strcmp(name, "peer") == 0) return set_peer(value, query);
  if (strcmp(name, "max_fails") == 0) {
    if (upstream->max_fails != NGX_CONF_UNSET_UINT) return "is given twice";
    const ngx_int_t count = ngx_atoi(text.data, text.len);
    upstream->max_fails = count;
    return count >= 0 && count <= 1000000 ? NULL : "needs a number from 0 to 1000000";
  }
  for (size_t i = 0; i < sizeof kQueryFields / sizeof *kQueryFields; i++) {
    if (strcmp(name, kQueryFields[i].name) != 0) continue;
    const char** field = (const char**)((char*)query + kQueryFields[i].offset);
    if (*field != NULL) return "is given twice";
    *field = value;
    return NULL;
  }
  return "is unknown; there are service, port, system, rule, traffic, family, node, zone, region, "
         "subzone, label, subset, peer, key, interval, max_fails and fail_timeout";
}

static ngx_int_t read_argument(ngx_conf_t* cf, ngx_str_t word,
                               ngx_http_nearpick_upstream_t* upstream) {
  char* name = (char*)word.data;
  char* end = name + strcspn(name, "=/");
  if (*end == '=') {
    *end = '\0';
    const char* problem = set_parameter(cf, name, end + 1, upstream);
    if (problem == NULL) return NGX_OK;
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "nearpick: the parameter \"%s\" %s", name, problem);
    return NGX_ERROR;
  }
  char** path = ngx_array_push(&upstream->paths);
  if (path == NULL || ngx_conf_full_name(cf->cycle, &word, 1) != NGX_OK) return NGX_ERROR;
  *path = (char*)word.data;
  return NGX_OK;
}

static ngx_int_t init_upstream(ngx_conf_t* cf, ngx_http_upstream_srv_conf_t* us) {
  us->peer.data = ngx_http_nearpick_of(us);
  us->peer.init = ngx_http_nearpick_init_request;
  return NGX_OK;
}

static char* read_directive(ngx_conf_t* cf, ngx_command_t* cmd, void* conf) {
  ngx_http_nearpick_upstream_t* upstream = conf;
  ngx_http_upstream_srv_conf_t* us =
      ngx_http_conf_get_module_srv_conf(cf, ngx_http_upstream_module);
  if (upstream->selector != NULL) return "is duplicate";
  if (ngx_http_nearpick_check_block(cf, &upstream->block) != NGX_OK) return NGX_CONF_ERROR;
  if (us->peer.init_upstream != NULL) return "must come before \"keepalive\"";
  us->peer.init_upstream = init_upstream;

  // nginx refuses a block with no server. This one has no address.
  ngx_http_upstream_server_t* placeholder = ngx_array_push(us->servers);
  if (placeholder == NULL) return NGX_CONF_ERROR;
  ngx_memzero(placeholder, sizeof *placeholder);

  upstream->name = us->host;
  upstream->max_fails = NGX_CONF_UNSET_UINT;
  upstream->query.size = sizeof upstream->query;
  if (ngx_array_init(&upstream->paths, cf->pool, 1, sizeof(char*)) != NGX_OK) return NGX_CONF_ERROR;
  const ngx_str_t* words = cf->args->elts;
  for (ngx_uint_t i = 1; i < cf->args->nelts; i++) {
    if (read_argument(cf, words[i], upstream) != NGX_OK) return NGX_CONF_ERROR;
  }
  if (upstream->paths.nelts == 0) return "needs a file or a folder";
  if (upstream->interval == 0) upstream->interval = 1000;
  // More than nginx's 1, since a 503 counts here even if it is not retried.
  if (upstream->max_fails == NGX_CONF_UNSET_UINT) upstream->max_fails = 3;
  if (upstream->fail_timeout == 0) upstream->fail_timeout = 10000;
  return ngx_http_nearpick_open(cf, upstream) == NGX_OK ? NGX_CONF_OK : NGX_CONF_ERROR;
}

// nginx calls this just after a block's opening brace.
static void* create_upstream(ngx_conf_t* cf) {
  ngx_http_nearpick_upstream_t* upstream = ngx_pcalloc(cf->pool, sizeof *upstream);
  if (upstream != NULL) upstream->block = ngx_http_nearpick_mark_block(cf);
  return upstream;
}

static ngx_int_t init_process(ngx_cycle_t* cycle) {
  ngx_http_upstream_main_conf_t* all =
      ngx_http_cycle_get_module_main_conf(cycle, ngx_http_upstream_module);
  if (all == NULL || ngx_process == NGX_PROCESS_HELPER) return NGX_OK;
  ngx_http_upstream_srv_conf_t** blocks = all->upstreams.elts;
  for (ngx_uint_t i = 0; i < all->upstreams.nelts; i++) {
    ngx_http_nearpick_upstream_t* upstream = ngx_http_nearpick_of(blocks[i]);
    if (upstream != NULL && ngx_http_nearpick_start(upstream) != NGX_OK) return NGX_ERROR;
  }
  return NGX_OK;
}

static ngx_command_t commands[] = {
    {ngx_string("nearpick"), NGX_HTTP_UPS_CONF | NGX_CONF_1MORE, read_directive,
     NGX_HTTP_SRV_CONF_OFFSET, 0, NULL},
    {ngx_string("nearpick_status"), NGX_HTTP_LOC_CONF | NGX_CONF_TAKE2, ngx_http_nearpick_status,
     NGX_HTTP_LOC_CONF_OFFSET, 0, NULL},
    ngx_null_command};

static ngx_http_module_t context = {.postconfiguration = ngx_http_nearpick_add_filter,
                                    .create_srv_conf = create_upstream,
                                    .create_loc_conf = ngx_http_nearpick_create_status,
                                    .merge_loc_conf = ngx_http_nearpick_merge_status};

ngx_module_t ngx_http_nearpick_module = {NGX_MODULE_V1, .ctx = &context, .commands = commands,
                                         .type = NGX_HTTP_MODULE, .init_process = init_process};
