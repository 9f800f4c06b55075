# The reference memory server of MCP. Needs Node.js. Run: mnemeter eval --system examples/mcp_service.yaml
name: server-memory
command: npx -y @modelcontextprotocol/server-memory@2026.8.31
env:
  MEMORY_FILE_PATH: "{folder}/memory.jsonl"
add:
  tool: create_entities
  arguments:
    entities: [{name: "{id}", entityType: "-", observations: ["{text}"]}]
search:
  tool: search_nodes
  arguments: {query: "{word}"}  # it matches substrings, so a whole question would find nothing
  results: entities
  id: name
