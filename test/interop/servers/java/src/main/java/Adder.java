import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.Tool;

public class Adder {
  private static final String SCHEMA =
      """
      {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
      """;

  public static void main(String[] args) {
    var json = McpJsonDefaults.getMapper();
    var add = Tool.builder().name("add").description("Adds two numbers.").inputSchema(json, SCHEMA).build();
    McpServer.sync(new StdioServerTransportProvider(json))
        .serverInfo("adder", "1.0.0")
        .capabilities(ServerCapabilities.builder().tools(false).build())
        .toolCall(add, (exchange, request) -> {
          int sum = (Integer) request.arguments().get("a") + (Integer) request.arguments().get("b");
          return CallToolResult.builder().addTextContent(String.valueOf(sum)).build();
        })
        .build();
  }
}
